#include <nss.h>

// A static program that loads the machine's name-service modules crashes where they were built for
// another glibc. So --user looks only in /etc/passwd and /etc/group.
__attribute__((constructor)) static void look_users_up_in_files(void) {
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
}
