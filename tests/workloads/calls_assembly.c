/* Its test supplies the assembly. */
#include <time.h>

void count_down(void);

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		count_down();
	return 0;
}
