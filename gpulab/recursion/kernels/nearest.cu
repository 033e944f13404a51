// The k nearest items. Order matters: the sooner near items are found, the more can be pruned.
#include "recursion/kernels/tree.cuh"

struct Frame {
    int node;
};

__device__ void step(Frame frame, Walk<Frame, Point>& walk, const float* __restrict__ boxes,
                     const int* __restrict__ links, int items) {
    // The bound may have tightened while this frame lay on the stack.
    if (squared_distance<float>(walk.query, box_at(boxes, frame.node)) >= walk.bound()) return;

    int nodes[FANOUT], count = 0;  // the children worth a visit, nearest first
    float distances[FANOUT];
    const int first = links[frame.node];
    #pragma unroll 1
    for (int entry = first; entry < first + FANOUT; ++entry) {
        const float distance = squared_distance<float>(walk.query, box_at(boxes, entry));
        if (distance >= walk.bound()) continue;
        if (entry < items) {
            walk.emit(distance, entry);
            continue;
        }
        int place = count++;
        for (; place > 0 && distances[place - 1] > distance; --place) {
            nodes[place] = nodes[place - 1], distances[place] = distances[place - 1];
        }
        nodes[place] = entry, distances[place] = distance;
    }
    for (int i = 0; i < count; ++i) walk.push({nodes[i]});
}
