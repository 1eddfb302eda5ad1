#include <stddef.h>
#define RESET(x) x = 1
int work(void *);
int global;

int overwritten(void) {
    int x = 5; // finds: dead-store
    x = work(NULL);
    return x;
}
int at_the_end(int n) {
    int status;
    status = work(NULL); // finds: dead-store
    n += 2; // finds: dead-store
    return 0;
}

int read_on_one_path(int c) { int x = 5; if (c) x = 6; return x; }
int read_next_round(int n) { int before = 1; while (n--) { global = before; before = n; } return 0; }
int to_be_safe(void *p) { int x = 0; x = work(p); p = NULL; return x; }
void last_of_a_row(char *p) { *p++ = 'a'; *p++ = 0; }
void in_a_macro(int x) { RESET(x); }
void discarded(void) { int status = work(NULL); (void)status; }
void not_local(void) { global = 1; global = 2; }
