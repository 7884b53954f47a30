/* Needs no 32-bit C library. It keeps frame pointers, which a 64-bit walk would misread. */
enum {
	CALL_EXIT = 1,
	CALL_GETPID = 20,
};

static __attribute__((noinline)) void leaf(int call)
{
	__asm__ volatile("int $0x80" : "+a"(call) : "b"(0));
	for (volatile int i = 0; i < 5000; i++)
		continue;
}

void start(void)
{
	for (int i = 0; i < 40000; i++)
		leaf(CALL_GETPID);
	leaf(CALL_EXIT);
}
