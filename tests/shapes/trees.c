#include "nodes.h"

static Tree *grow(int depth) {
    if (depth == 0) return NULL;
    Tree *tree = malloc(sizeof *tree);
    tree->parent = NULL;
    tree->left = grow(depth - 1);
    tree->right = grow(depth - 1);
    return tree;
}

static void insert(Tree **link, int key) {
    while (*link) link = key < (*link)->key ? &(*link)->left : &(*link)->right;
    *link = branch(key, NULL, NULL);
}

static void insert_recursively(Tree **link, int key) {
    if (!*link) *link = branch(key, NULL, NULL);
    else if (key < (*link)->key) insert_recursively(&(*link)->left, key);
    else insert_recursively(&(*link)->right, key);
}

static Tree *inserted(Tree *tree, int key) {
    if (!tree) return branch(key, NULL, NULL);
    if (key < tree->key) tree->left = inserted(tree->left, key);
    else tree->right = inserted(tree->right, key);
    return tree;
}

static void mirror(Tree *tree) {
    if (!tree) return;
    Tree *left = tree->left;
    tree->left = tree->right;
    tree->right = left;
    mirror(tree->left);
    mirror(tree->right);
    expect_tree(left);
}

static Tree *mirrored(Tree *tree) {
    if (!tree) return NULL;
    Tree *left = tree->left;
    tree->left = mirrored(tree->right);
    tree->right = mirrored(left);
    return tree;
}

static Tree *rotate(Tree *top) {
    Tree *left = top->left;
    top->left = left->right;
    left->right = top;
    return left;
}

int main(void) {
    Tree *grown = grow(3), *searched = NULL;
    expect_tree(grown);
    mirror(grown);
    expect_tree(grown);
    expect_tree(rotate(mirrored(full(3))));
    for (int i = 0; i < 6; i++) {
        insert(&searched, i * 5 % 7);
        insert_recursively(&searched, i * 3 % 7);
        searched = inserted(searched, i);
    }
    expect_tree(searched);
}
