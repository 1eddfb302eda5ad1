#include <string.h>
#include "nodes.h"

typedef struct { int size; Node **buckets; } Table;

static void put(Table *table, int key) {
    Node *node = allocate(sizeof *node);
    node->next = table->buckets[key % table->size];
    table->buckets[key % table->size] = node;
}

int main(void) {
    Node *first[4] = { NULL }, *second[4], **lists = first, **copies = second;
    Table table = { 3, calloc(3, sizeof(Node *)) };
    for (int i = 0; i < 9; i++) {
        lists[i % 4] = cons(i, lists[i % 4]);
        put(&table, i);
    }
    expect_tree(lists);
    expect_tree(lists[1]);
    expect_tree(table.buckets);
    memcpy(copies, lists, sizeof first);
    expect_tree(copies);
    copies[0] = lists[1];
    expect_dag(copies);
    expect_tree(lists);
}
