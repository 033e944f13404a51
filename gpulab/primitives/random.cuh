// Random numbers that depend on a key alone, and so on neither the schedule nor any address.
#pragma once

namespace gpulab {

// SplitMix64 (Steele, Lea and Flood). Give each object and each time step a stream of its own.
class Random {
  public:
    __device__ explicit Random(unsigned long long seed) : state(seed) {}

    __device__ Random(unsigned long long seed, unsigned long long id, unsigned long long step = 0)
        : state(Random(Random(Random(seed).bits() ^ id).bits() ^ step).bits()) {}

    __device__ unsigned long long bits() {
        unsigned long long mixed = state += 0x9e3779b97f4a7c15;
        mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
        return mixed ^ mixed >> 31;
    }

    // From 0 to bound - 1.
    __device__ unsigned below(unsigned bound) { return __umulhi(bits() >> 32, bound); }

    // In [0, 1), and exact: a multiple of 2^-24.
    __device__ float uniform() { return unsigned(bits() >> 40) * 0x1p-24f; }

  private:
    unsigned long long state;
};

}  // namespace gpulab
