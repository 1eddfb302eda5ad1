/* Each `expect_…` call names the exact shape of its argument there. */
#include <stdlib.h>

typedef struct Node { int key; struct Node *next, *prev; } Node;
typedef struct Tree { int key; struct Tree *left, *right, *parent; } Tree;

static void expect_tree(void *p) { (void)p; }
static void expect_dag(void *p) { (void)p; }
static void expect_cycle(void *p) { (void)p; }

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) exit(1);
    return memory;
}

static Node *cons(int key, Node *next) {
    Node *node = allocate(sizeof *node);
    node->key = key;
    node->next = next;
    return node;
}

static Node *count_down(int n) {
    Node *head = NULL;
    for (int i = 0; i < n; i++) head = cons(i, head);
    return head;
}

static Tree *branch(int key, Tree *left, Tree *right) {
    Tree *tree = allocate(sizeof *tree);
    tree->key = key;
    tree->left = left;
    tree->right = right;
    return tree;
}

static Tree *full(int depth) { return depth ? branch(depth, full(depth - 1), full(depth - 1)) : NULL; }
