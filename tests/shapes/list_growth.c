#include "nodes.h"

static Node *stack;

static Node *append(Node *head, Node *more) {
    if (!head) return more;
    Node *last = head;
    while (last->next) last = last->next;
    last->next = more;
    return head;
}

static void append_through(Node **link, int key) {
    while (*link) link = &(*link)->next;
    *link = cons(key, NULL);
}

static Node *append_recursively(Node *head, int key) {
    if (!head) return cons(key, NULL);
    head->next = append_recursively(head->next, key);
    return head;
}

static Node *copy(const Node *from) {
    Node first = { 0 }, *last = &first;
    for (; from; from = from->next) last = last->next = cons(from->key, NULL);
    return first.next;
}

static void insert_after(Node *at, Node *node) {
    node->next = at->next;
    at->next = node;
}

static Node *insert_sorted(Node *head, int key) {
    Node *prev = NULL, *cur = head, *node = cons(key, NULL);
    while (cur && cur->key > key) {
        prev = cur;
        cur = cur->next;
    }
    node->next = cur;
    if (prev) prev->next = node;
    else head = node;
    expect_tree(head);
    return head;
}

static void insert_through(Node **link, int key) {
    while (*link && (*link)->key > key) link = &(*link)->next;
    *link = cons(key, *link);
}

static void push(int key) { stack = cons(key, stack); }

int main(void) {
    Node *list = append(count_down(3), count_down(2)), *held = NULL;
    expect_tree(list);
    list = append_recursively(list, 4);
    insert_after(list->next, cons(5, NULL));
    expect_tree(list);
    for (int i = 0; i < 4; i++) {
        list = insert_sorted(list, i);
        append_through(&held, i);
        insert_through(&held, i);
        push(i);
    }
    expect_tree(list);
    expect_tree(held);
    expect_tree(stack);
    expect_tree(copy(list));
}
