/* An extension that calls back into Ruby, and that spins with the global lock or without it. */
#include <ruby.h>
#include <ruby/thread.h>
#include <time.h>

void Init_native(void);

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *native_spin(void *seconds)
{
	for (double end = cpu_seconds() + *(double *)seconds; cpu_seconds() < end;) {
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
	return NULL;
}

static VALUE native_burn(VALUE self, VALUE seconds)
{
	native_spin(&(double){ NUM2DBL(seconds) });
	return self;
}

static VALUE native_burn_unlocked(VALUE self, VALUE seconds)
{
	rb_thread_call_without_gvl(native_spin, &(double){ NUM2DBL(seconds) }, NULL, NULL);
	return self;
}

static VALUE native_call_back(VALUE self)
{
	rb_yield(Qnil);
	return self;
}

static VALUE native_send_to(VALUE self, VALUE receiver, VALUE name, VALUE argument)
{
	rb_funcallv(receiver, SYM2ID(name), 1, &argument);
	return self;
}

void Init_native(void)
{
	VALUE module = rb_define_module("Native");

	rb_define_singleton_method(module, "burn", native_burn, 1);
	rb_define_singleton_method(module, "burn_unlocked", native_burn_unlocked, 1);
	rb_define_singleton_method(module, "call_back", native_call_back, 0);
	rb_define_singleton_method(module, "send_to", native_send_to, 3);
}
