#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int source(void);
void sink(int);
char *escape(char *);
struct request { int size; int kind; };
static int saved;

static int same(int x) { return x; }
static int ignore(int x) { (void)x; return 1; }
static void deliver(int x) { sink(x); } // finds: taint
static void fetch(int *into) { *into = source(); }
static void save(int x) { saved = x; }
static int countdown(int n, int x) { return n ? countdown(n - 1, x) : x; }

static void values(void) {
    sink(same(source()) + 1); // finds: taint
    sink(same(2));
    sink(ignore(source()));
    sink(countdown(3, source())); // finds: taint
    void (*handler)(int) = deliver;
    handler(source());
    int x = source();
    same(x);
    x = 3;
    sink(x);
}

static void memory(void) {
    struct request request = { 0, 0 };
    fetch(&request.size);
    sink(request.size); // finds: taint
    sink(request.kind);
    save(source());
    sink(saved); // finds: taint
}

static void strings(void) {
    char line[80], command[99], fixed[9];
    fgets(line, sizeof line, stdin);
    snprintf(command, sizeof command, "ls %s", line);
    strcpy(fixed, "ls");
    printf("%s %s", line, fixed);
    printf(line); // finds: taint
    system(command); // finds: taint
    system(fixed);
    system(escape(line));
    system(getenv("EDITOR")); // finds: taint
}

int main(void) { values(); memory(); strings(); }
