// A native addon whose callBack(f) calls f. Node-API is stable, so its few declarations stand here
// in place of headers that only some builds of Node come with.
#include <stddef.h>

typedef void* handle;
typedef handle (*callback)(handle env, handle call);

int napi_get_cb_info(handle env, handle call, size_t* count, handle* arguments, handle* self,
                     void** data);
int napi_call_function(handle env, handle self, handle function, size_t count,
                       const handle* arguments, handle* result);
int napi_create_function(handle env, const char* name, size_t length, callback run, void* data,
                         handle* result);
int napi_set_named_property(handle env, handle object, const char* name, handle value);

static handle call_back(handle env, handle call) {
    size_t count = 1;
    handle function = NULL;
    handle self = NULL;
    handle result = NULL;
    napi_get_cb_info(env, call, &count, &function, &self, NULL);
    napi_call_function(env, self, function, 0, NULL, &result);
    return result;
}

handle napi_register_module_v1(handle env, handle exports) {
    handle function = NULL;
    napi_create_function(env, NULL, 0, call_back, NULL, &function);
    napi_set_named_property(env, exports, "callBack", function);
    return exports;
}
