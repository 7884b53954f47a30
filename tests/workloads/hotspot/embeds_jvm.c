/* embeds_jvm OPTION: starts a JVM with that option on its first thread, and runs Chain in it. */
#include <jni.h>

int main(int count, char **arguments)
{
	JavaVMOption option = { .optionString = arguments[count - 1] };
	JavaVMInitArgs settings = { .version = JNI_VERSION_1_8, .nOptions = 1, .options = &option };
	JavaVM *vm;
	JNIEnv *env;

	if (JNI_CreateJavaVM(&vm, (void **)&env, &settings) != JNI_OK)
		return 1;

	jclass chain = (*env)->FindClass(env, "Chain");
	jmethodID descend = (*env)->GetStaticMethodID(env, chain, "descend", "(ID)J");

	return (int)(*env)->CallStaticLongMethod(env, chain, descend, 0, 1.0);
}
