// What Barnes-Hut knows of an entry of the tree: enough to treat all its bodies as one.
#pragma once
#include "tree.cuh"

struct Cell {
    Point centre;  // of mass
    float mass;
    float squared_size;  // of its box's diagonal
};
