/* Sends a file's lines to the GPU in one copy, brings them back, and prints them.
 *
 *     cc word_list.c -lgillnet -o word_list && ./word_list words.txt */
#include <gillnet/gpu.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: word_list FILE\n", stderr);
        return 2;
    }
    gillnet_error error;
    gillnet_gpu *gpu;
    gillnet_strings *sent = NULL;
    gillnet_gpu_strings *on_gpu = NULL;
    gillnet_strings *received = NULL;

    /* GILLNET_OK is 0, so the chain stops at the first failure. */
    const bool failed = gillnet_strings_from_file(argv[1], 0, &sent, &error) ||
                        gillnet_gpu_open(0, &gpu, &error) ||
                        gillnet_gpu_strings_upload(gpu, sent, &on_gpu, &error) ||
                        gillnet_gpu_strings_download(on_gpu, &received, &error);
    if (failed)
        fprintf(stderr, "word_list: %s\n", error.message);
    for (size_t i = 0; !failed && i < gillnet_strings_count(received); i++) {
        const gillnet_bytes word = gillnet_strings_get(received, i);
        fwrite(word.bytes, 1, word.length, stdout);
        putchar('\n');
    }

    gillnet_strings_free(received);
    gillnet_gpu_strings_free(on_gpu);
    gillnet_strings_free(sent);
    return failed ? 2 : 0;
}
