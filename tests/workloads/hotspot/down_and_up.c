/* The native method Cases.down(), which calls Java again. */
#include <jni.h>

static __attribute__((noinline)) jlong call_up(JNIEnv *env, jclass class, jlong value)
{
	jmethodID method = (*env)->GetStaticMethodID(env, class, "up", "(J)J");

	return (*env)->CallStaticLongMethod(env, class, method, value) + 1;
}

JNIEXPORT jlong JNICALL Java_Cases_down(JNIEnv *env, jclass class, jlong value)
{
	return call_up(env, class, value) + 1;
}
