/* A kernel, launched through the CUDA runtime, appends the palindromes that it finds in a word
 * list, and counts the list's letters in a typed buffer.
 *
 *     nvcc palindromes.cu -lgillnet -o palindromes && ./palindromes words.txt */
#include <gillnet/gpu.h>

#include <stdio.h>

__global__ void find_palindromes(gillnet_strings_view words, gillnet_append_view found,
                                 unsigned long long *letters)
{
    const gillnet_device_string word =
        gillnet_string_at(words, (size_t)blockIdx.x * blockDim.x + threadIdx.x);
    bool mirrored = word.length > 0;
    for (size_t i = 0; i < word.length / 2; i++)
        mirrored &= word.bytes[i] == word.bytes[word.length - 1 - i];
    if (mirrored)
        gillnet_append(found, word.bytes, word.length);
    atomicAdd(letters, (unsigned long long)word.length);
}

/* If *capacity was too small, fails with GILLNET_LIMIT and raises it to what is needed. */
static gillnet_status search(gillnet_gpu *gpu, gillnet_strings_view words, size_t *capacity,
                             gillnet_strings **found, unsigned long long *letters,
                             gillnet_error *error)
{
    gillnet_gpu_appender *appender = NULL;
    gillnet_gpu_buffer *counter = NULL;
    gillnet_status status = gillnet_gpu_appender_create(gpu, *capacity, &appender, error);
    if (status == GILLNET_OK)
        status = gillnet_gpu_buffer_create(gpu, 1, sizeof *letters, &counter, error);
    if (status == GILLNET_OK) {
        find_palindromes<<<(unsigned)(words.count / 256 + 1), 256>>>(
            words, gillnet_gpu_appender_view(appender),
            (unsigned long long *)gillnet_gpu_buffer_address(counter));
        /* Only the runtime knows whether its launch started. */
        const cudaError_t launched = cudaGetLastError();
        snprintf(error->message, sizeof error->message, "%s", cudaGetErrorString(launched));
        status = launched == cudaSuccess
                     ? gillnet_gpu_buffer_download(counter, letters, sizeof *letters, error)
                     : GILLNET_DEVICE_ERROR;
    }
    if (status == GILLNET_OK)
        status = gillnet_gpu_appender_read(appender, found, capacity, error);
    gillnet_gpu_buffer_free(counter);
    gillnet_gpu_appender_free(appender);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: palindromes FILE\n", stderr);
        return 2;
    }
    gillnet_error error;
    gillnet_gpu *gpu = NULL;
    gillnet_strings *words = NULL;
    gillnet_gpu_strings *on_gpu = NULL;
    gillnet_strings *found = NULL;
    unsigned long long letters = 0;
    size_t capacity = 1024;

    gillnet_status status = gillnet_strings_from_file(argv[1], 0, &words, &error);
    if (status == GILLNET_OK)
        status = gillnet_gpu_open(0, &gpu, &error);
    if (status == GILLNET_OK)
        status = gillnet_gpu_strings_upload(gpu, words, &on_gpu, &error);
    if (status == GILLNET_OK) {
        const gillnet_strings_view view = gillnet_gpu_strings_view(on_gpu);
        status = search(gpu, view, &capacity, &found, &letters, &error);
        if (status == GILLNET_LIMIT)
            status = search(gpu, view, &capacity, &found, &letters, &error);
    }

    if (status == GILLNET_OK) {
        for (size_t i = 0; i < gillnet_strings_count(found); i++) {
            const gillnet_bytes word = gillnet_strings_get(found, i);
            printf("%.*s\n", (int)word.length, (const char *)word.bytes);
        }
        fprintf(stderr, "searched %llu letters\n", letters);
    } else {
        fprintf(stderr, "palindromes: %s\n", error.message);
    }
    gillnet_strings_free(found);
    gillnet_gpu_strings_free(on_gpu);
    gillnet_strings_free(words);
    return status == GILLNET_OK ? 0 : 2;
}
