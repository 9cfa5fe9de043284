// What the tensor kernels share. Each block multiplies A by the transpose of B again and again, with both held on the
// chip. A thread adds up the bits of all its results in all rounds, so that no round goes unchecked, and the first
// block writes the product itself. The shapes must match bench/worker/tensor.rs.
#define THREADS 256
// One instruction takes this many words from a row of A and of B, whatever the format.
#define STEP_WORDS 8

#define PARAMETERS unsigned *checksums, float *product, const unsigned *a, const unsigned *b, unsigned rounds
#define KERNEL(name) extern "C" __global__ void __launch_bounds__(THREADS, 2) name

// Where in a piece of a matrix the instructions want this thread's first word.
__device__ unsigned lane_row() { return threadIdx.x % 32 / 4; }
__device__ unsigned lane_word() { return threadIdx.x % 4; }

// This thread's share of one step of 16 rows.
__device__ uint4 load_piece_of_a(const unsigned* corner, unsigned row_words) {
    const unsigned* first = corner + lane_row() * row_words + lane_word();
    return make_uint4(first[0], first[8 * row_words], first[4], first[8 * row_words + 4]);
}

// This thread's share of 16 rows by 8 columns.
__device__ void store_piece(float* corner, unsigned columns, const float* sums) {
    float* first = corner + lane_row() * columns + lane_word() * 2;
    *(float2*)first = make_float2(sums[0], sums[1]);
    *(float2*)(first + 8 * columns) = make_float2(sums[2], sums[3]);
}
