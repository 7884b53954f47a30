/* The load that `make run` records: a little sorting, searching and kernel work, until killed. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

#define NOT_INLINED __attribute__((noinline))

enum {
	COUNT = 20000
};

static uint16_t numbers[COUNT];
static volatile unsigned primes;

static NOT_INLINED bool draw_numbers(void)
{
	return getrandom(numbers, sizeof(numbers), 0) > 0;
}

static NOT_INLINED void sift_down(int parent, int end)
{
	uint16_t number = numbers[parent];

	for (int child = 2 * parent + 1; child < end; child = 2 * parent + 1) {
		if (child + 1 < end && numbers[child + 1] > numbers[child])
			child++;
		if (numbers[child] <= number)
			break;
		numbers[parent] = numbers[child];
		parent = child;
	}
	numbers[parent] = number;
}

/* Not qsort, whose inner functions have no names without the C library's debug package. */
static NOT_INLINED void sort_numbers(void)
{
	for (int parent = COUNT / 2 - 1; parent >= 0; parent--)
		sift_down(parent, COUNT);
	for (int end = COUNT - 1; end > 0; end--) {
		uint16_t largest = numbers[0];

		numbers[0] = numbers[end];
		numbers[end] = largest;
		sift_down(0, end);
	}
}

static NOT_INLINED bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return number > 1;
}

static NOT_INLINED void count_primes(void)
{
	for (int i = 0; i < COUNT; i++)
		primes += is_prime(numbers[i]);
}

int main(void)
{
	while (draw_numbers()) {
		sort_numbers();
		count_primes();
	}
	return EXIT_FAILURE;
}
