int a, b, c;

int *same(int *x) { return x; }
int *other(int *y) { return &b; }
int *unused(int *z) { return &c; }

int main(int argc, char **argv) {
    int *(*choose)(int *) = argc > 1 ? same : other;
    int *p = choose(&a);
}
