__device__ void make_one(int i, Ref<Item>* items) { items[i] = make<Item>(); }

__device__ void make_until_full(int) {
    while (try_make<Item>()) {}
}
