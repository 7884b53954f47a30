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

static int compare_numbers(const void *left, const void *right)
{
	return *(const uint16_t *)left - *(const uint16_t *)right;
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
		qsort(numbers, COUNT, sizeof(*numbers), compare_numbers);
		count_primes();
	}
	return EXIT_FAILURE;
}
