// What `./dev demo` records: SQLite at work, calling a function of ours for each row.
// Usage: demo [ROWS [ROUNDS]], where ROUNDS is how long that function takes.
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static long rounds = 100;

static void scramble(sqlite3_context* context, int count, sqlite3_value** arguments) {
    unsigned long value = count > 0 ? sqlite3_value_int64(arguments[0]) : 0;
    for (long round = 0; round < rounds; ++round) {
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
    }
    sqlite3_result_int64(context, (sqlite3_int64)(value >> 1));
}

int main(int argc, char** argv) {
    const long rows = argc > 1 ? strtol(argv[1], NULL, 10) : 1500000;
    rounds = argc > 2 ? strtol(argv[2], NULL, 10) : rounds;
    char* script = sqlite3_mprintf(
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT "
        "%ld)"
        "    SELECT i, printf('%%x', scramble(i)) AS name FROM n;"
        "CREATE INDEX by_name ON t(name);"
        "SELECT count(DISTINCT substr(name, 1, 4)) FROM t;",
        rows);
    sqlite3* database = NULL;
    const int failed =
        sqlite3_open(":memory:", &database) ||
        sqlite3_create_function(database, "scramble", 1, SQLITE_UTF8, NULL, scramble, NULL, NULL) ||
        sqlite3_exec(database, script, NULL, NULL, NULL);
    if (failed) {
        fprintf(stderr, "demo: %s\n", sqlite3_errmsg(database));
    }
    sqlite3_free(script);
    sqlite3_close(database);
    return failed;
}
