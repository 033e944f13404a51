#include <stdlib.h>

struct node { struct node *next; int *item; };
int a, b;

struct node *push(struct node *rest, int *item) {
    struct node *n = malloc(sizeof *n);
    n->next = rest;
    n->item = item;
    return n;
}

int main(void) {
    struct node *list = push(push(NULL, &a), &b);
    int *second = list->next->item;
}
