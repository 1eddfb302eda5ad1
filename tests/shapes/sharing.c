#include "nodes.h"

static void link_back(Node *head) {
    for (; head->next; head = head->next) head->next->prev = head;
}

static Tree *with_parents(Tree *parent, int depth) {
    if (depth == 0) return NULL;
    Tree *tree = branch(depth, NULL, NULL);
    tree->parent = parent;
    tree->left = with_parents(tree, depth - 1);
    return tree;
}

static Node *last_of(Node *node) { return node->next ? last_of(node->next) : node; }

int main(void) {
    Tree *shared = full(2);
    expect_dag(branch(0, shared, shared));
    expect_dag(branch(0, shared, branch(1, NULL, shared->left)));
    expect_tree(shared);

    Tree *twice = full(1);
    twice->left = twice->right = full(1);
    expect_dag(twice);

    Node *ring = count_down(3), *beside = count_down(3), *doubly = count_down(3);
    last_of(ring)->next = ring;
    link_back(doubly);
    expect_cycle(ring);
    expect_cycle(cons(0, ring));
    expect_tree(cons(0, beside));
    expect_cycle(doubly);
    expect_cycle(with_parents(NULL, 3));
}
