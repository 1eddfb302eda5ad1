#include "nodes.h"

static Node *reverse(Node *head) {
    Node *done = NULL;
    while (head) {
        Node *rest = head->next;
        head->next = done;
        done = head;
        head = rest;
    }
    expect_tree(done);
    return done;
}

static Node *reverse_recursively(Node *head) {
    if (!head || !head->next) return head;
    Node *rest = reverse_recursively(head->next);
    head->next->next = head;
    head->next = NULL;
    return rest;
}

static Node *delete(Node *head, int key) {
    Node *prev = NULL, *cur = head;
    while (cur && cur->key != key) {
        prev = cur;
        cur = cur->next;
    }
    if (!cur) return head;
    if (prev) prev->next = cur->next;
    else head = cur->next;
    free(cur);
    return head;
}

static void skip(Node *at, int key) {
    while (at->next && at->next->key != key) at = at->next;
    if (at->next) at->next = at->next->next;
}

static void delete_all(Node **link, int key) {
    while (*link) {
        Node *node = *link;
        if (node->key == key) {
            *link = node->next;
            free(node);
        } else {
            link = &node->next;
        }
    }
}

static Node *delete_recursively(Node *head, int key) {
    if (!head) return NULL;
    if (head->key == key) return head->next;
    head->next = delete_recursively(head->next, key);
    return head;
}

int main(void) {
    Node *list = reverse(count_down(9));
    expect_tree(list);
    list = reverse_recursively(list);
    expect_tree(list);
    list = delete(list, 4);
    expect_tree(list);
    skip(list, 3);
    expect_tree(list);
    list = delete_recursively(list, 2);
    expect_tree(list);
    Node *held = list;
    delete_all(&held, 5);
    expect_tree(held);

    Node *pair = count_down(2), *second = pair->next;
    second->next = pair;
    second->next = NULL;
    expect_tree(pair);
}
