#include <stdio.h>
#include <stdlib.h>

static int average(const int *values, int count) {
    int sum;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / count : 0;
}

static void open_in(const char *editor) {
    char command[80];
    snprintf(command, sizeof command, "%s notes.txt", editor);
    system(command);
}

int main(void) {
    int marks[] = { 3, 5, 4 }, status = 1;
    open_in(getenv("EDITOR"));
    status = printf("%d\n", average(marks, 3));
    return status < 0;
}
