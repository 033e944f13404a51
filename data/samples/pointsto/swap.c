int a, b;

void swap(int **x, int **y) {
    int *t = *x;
    *x = *y;
    *y = t;
}

int main(void) {
    int *p = &a, *q = &b;
    swap(&p, &q);
}
