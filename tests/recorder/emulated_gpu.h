/* Runs the kernels of measure.cu, which KERNELS names, on the CPU. The threads of a block are coroutines. */
#include <stdbool.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_THREADS = 256, STACK_BYTES = 16384 };

static struct {
    unsigned x;
} threadIdx, blockIdx, gridDim;
static ucontext_t scheduler, threads[MOST_THREADS];

#define __global__
#define __device__
#define __forceinline__
#define __launch_bounds__(count)
#define __shared__ static
#define __syncthreads() swapcontext(&threads[threadIdx.x], &scheduler)
#define atomicAdd(place, value) (*(place) += (value))
#define atomicMax(place, value) (*(place) = larger(*(place), value))
#define SAME_BITS(from, to, value) \
    ((union { \
         from given; \
         to taken; \
     }){ value } \
         .taken)
#define __uint_as_float(bits) SAME_BITS(unsigned, float, bits)
#define __longlong_as_double(bits) SAME_BITS(long long, double, bits)
#define __double_as_longlong(number) SAME_BITS(double, long long, number)

#include KERNELS

static void (*running)(struct work);
static const struct work *argument;
static unsigned finished;

static void run_thread(void)
{
    running(*argument);
    finished++;
}

void launch(void (*kernel)(struct work), unsigned blocks, unsigned count, const struct work *work)
{
    static char stacks[MOST_THREADS][STACK_BYTES];
    running = kernel;
    argument = work;
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        for (unsigned i = 0; i < count; i++) {
            getcontext(&threads[i]);
            threads[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = STACK_BYTES };
            threads[i].uc_link = &scheduler;
            makecontext(&threads[i], run_thread, 0);
        }
        for (finished = 0; !finished;)
            for (threadIdx.x = 0; threadIdx.x < count; threadIdx.x++)
                swapcontext(&scheduler, &threads[threadIdx.x]);
    }
}
