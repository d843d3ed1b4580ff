// The native half of Calls.java.
#include <jni.h>

static __attribute__((noinline)) void call_back(JNIEnv* env, jclass calls, jint depth) {
    static jmethodID up;
    up = up ? up : (*env)->GetStaticMethodID(env, calls, "up", "(I)V");
    (*env)->CallStaticVoidMethod(env, calls, up, depth);
}

JNIEXPORT void JNICALL Java_Calls_down(JNIEnv* env, jclass calls, jint depth) {
    call_back(env, calls, depth);
}
