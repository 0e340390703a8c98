/* The kernel of vector_add.c. Build it with: nvcc -ptx vector_add_kernel.cu */

/* Without extern "C", the name in the PTX would be mangled. */
extern "C" __global__ void vector_add(const float *a, const float *b, float *sum, unsigned count)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        sum[i] = a[i] + b[i];
}
