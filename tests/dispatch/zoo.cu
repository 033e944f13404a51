// A user's hierarchy, with every kind of method that VCALL must carry.

struct Pair {
    double weight;
    int legs;
};

struct Animal {
    int id;
    __device__ explicit Animal(int id) : id(id) {}
    __device__ virtual int legs() const = 0;
    __device__ virtual int sound(int times, float pitch) const { return times * pitch + id; }
    __device__ virtual void grow(int& total) noexcept { total += 1; }
    __device__ virtual Pair describe() const { return {id + 0.5, legs()}; }
    __device__ virtual int& tally() { return id; }
    __device__ virtual Animal* self() { return this; }
    __device__ int plain() const { return id; }
};

struct Snake : Animal {
    using Animal::Animal;
    __device__ int legs() const override { return 0; }
};

struct Mammal : Animal {
    long long fur = 7;
    using Animal::Animal;
    __device__ int legs() const override { return 4; }
    __device__ int sound(int times, float pitch) const override { return -times; }
    __device__ virtual int whiskers() const { return fur; }
    __device__ int plain() const { return -1; }  // hides, and does not override
};

struct Ape : Mammal {
    using Mammal::Mammal;
    __device__ int legs() const override { return 2; }
    __device__ void grow(int& total) noexcept override { total += fur; }
    __device__ Ape* self() override { return this; }
};

namespace modern {
struct alignas(16) Human : Ape {
    int own = 0;
    Ptr<Animal> pet;
    __device__ explicit Human(int id) : Ape(id), pet(create<Snake>(1000)) {}
    __device__ int sound(int times, float pitch) const override {
        return Mammal::sound(times, pitch) + VCALL(pet, sound)(1, 2);
    }
    __device__ int& tally() override { return own; }
};
}  // namespace modern

// Its name is also one of the library's own.
struct Region {
    __device__ virtual int area() const { return 51; }
};

struct Park : Region, Snake {
    __device__ Park() : Snake(0) {}
};

__global__ void build(Ptr<Animal>* animals, const int* kinds, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    switch (kinds[i]) {
        case 0: animals[i] = create<Snake>(i); break;
        case 1: animals[i] = create<Mammal>(i); break;
        case 2: animals[i] = create<Ape>(i); break;
        default: animals[i] = create<modern::Human>(i);
    }
}

__global__ void survey(const Ptr<Animal>* animals, double* rows, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Ptr<Animal> animal = animals[i];
    Ptr<const Animal> readable = animal;
    double* row = rows + 8 * i;
    int total = 10;
    VCALL(animal, grow)(total);
    Pair pair = VCALL(readable, describe)();
    row[0] = VCALL(readable, legs)();
    row[1] = VCALL(animal, sound)(3, 2);
    row[2] = total;
    row[3] = pair.weight;
    row[4] = pair.legs;
    VCALL(animal, tally)() += 100;
    row[5] = VCALL(animal, plain)();
    row[6] = VCALL(animal, self)() == animal.get();
    row[7] = VCALL(uniform(animals[0]), legs)();
}

__global__ void legs(const Ptr<Animal>* animals, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = VCALL(animals[i], legs)();
}

__global__ void shared_legs(const Ptr<Animal>* animals, int* out) {
    out[threadIdx.x] = VCALL(uniform(animals[0]), legs)();
}

__global__ void whiskers(const Ptr<Mammal>* mammals, int* out) {
    *out = VCALL(*mammals, whiskers)();
}

__global__ void second_base(Ptr<Animal>* animals) { *animals = create<Park>(); }
