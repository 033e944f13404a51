// Turn the entries that nearest.cu found into SciPy's answer: item indices, and distances in
// double precision. Those can differ in order from the float ones, so each row is sorted again.
#include "tree.cuh"

extern "C" __global__ void report_neighbours(const float* points, int count, int k,
                                             const float* boxes, const int* links, int items,
                                             long long* found, double* distances) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const Point point = reinterpret_cast<const Point*>(points)[i];
    found += size_t(i) * k, distances += size_t(i) * k;
    for (int j = 0; j < k; ++j) {
        const int entry = found[j];
        double distance = gpulab::infinity();
        if (entry >= 0) distance = sqrt(squared_distance<double>(point, box_at(boxes, entry)));
        int place = j;
        for (; place > 0 && distances[place - 1] > distance; --place) {
            found[place] = found[place - 1], distances[place] = distances[place - 1];
        }
        found[place] = entry < 0 ? items : links[entry];
        distances[place] = distance;
    }
}
