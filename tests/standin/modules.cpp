/* Modules and launches. No GPU code is run: a kernel is found by its name among those compiled
 * for the host. PTX is read only for its version and its kernels' declarations. */
#include "driver.hpp"

#include "kernel_build.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <set>
#include <string>
#include <string_view>

struct CUfunc_st {
    std::string name;
    std::vector<size_t> parameter_sizes;
    const fake::kernel *code; /* null if there is none for the host */
    int max_dynamic_shared = fake::SHARED_BYTES_BY_DEFAULT;
};

struct CUmod_st {
    std::deque<CUfunc_st> functions;
    bool counts_as_live;
};

namespace fake
{
namespace
{

constexpr double NEWEST_PTX = 9.0;

/* Never destroyed: a program may free things while it exits. */
auto &modules = *new std::set<CUmodule>;

const kernel *host_kernel(std::string_view name)
{
    for (const kernel &code : kernels())
        if (name == code.name)
            return &code;
    return nullptr;
}

/* ".param .u64 name" or ".param .align 8 .b8 name[24]". */
size_t parameter_size(const std::string &declaration)
{
    const size_t array = declaration.find('[');
    if (array != declaration.npos)
        return strtoul(&declaration[array + 1], nullptr, 10);
    return strtoul(&declaration[declaration.find_first_of("0123456789")], nullptr, 10) / 8;
}

CUresult read_ptx(const std::string &text, CUmod_st &module, std::string &errors)
{
    const size_t version = text.find(".version");
    const size_t last = text.find_last_not_of(" \t\r\n");
    const bool has_kernels = text.find(".entry") != text.npos;
    if (version != text.npos && strtod(&text[version + 8], nullptr) > NEWEST_PTX) {
        errors = "ptxas fatal   : Unsupported .version";
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    if (version == text.npos || (has_kernels && text[last] != '}') ||
        text.find("bogus") != text.npos) {
        errors = "ptxas fatal   : Parsing error: syntax error";
        return CUDA_ERROR_INVALID_PTX;
    }
    for (size_t at = text.find(".entry"); at != text.npos; at = text.find(".entry", at + 1)) {
        const size_t name = text.find_first_not_of(" \t", at + 6);
        const size_t end = text.find(')', name);
        CUfunc_st function;
        function.name = text.substr(name, text.find_first_of("( \t\r\n", name) - name);
        function.code = host_kernel(function.name);
        for (size_t p = text.find(".param", name); p < end; p = text.find(".param", p + 1))
            function.parameter_sizes.push_back(
                parameter_size(text.substr(p, text.find_first_of(",)", p) - p)));
        module.functions.push_back(function);
    }
    return CUDA_SUCCESS;
}

void write_log(const std::string &text, int buffer_option, unsigned count, const int *options,
               void **values)
{
    const int *buffer = std::find(options, options + count, buffer_option);
    const int *size = std::find(options, options + count, buffer_option + 1);
    if (buffer != options + count && size != options + count)
        snprintf(static_cast<char *>(values[buffer - options]),
                 reinterpret_cast<uintptr_t>(values[size - options]), "%s", text.c_str());
}

CUmod_st &known(CUmodule module)
{
    if (modules.count(module) == 0)
        misuse("module %p was unloaded, or never loaded", static_cast<void *>(module));
    return *module;
}

unsigned max_threads(CUfunction function)
{
    return function->code ? function->code->max_threads : MAX_BLOCK_THREADS;
}

} // namespace

size_t live_modules()
{
    return size_t(std::count_if(modules.begin(), modules.end(),
                                [](CUmodule module) { return module->counts_as_live; }));
}

CUresult module_load(CUmodule *module, const void *image, unsigned count, int *options,
                     void **values)
{
    const char *bytes = static_cast<const char *>(image);
    const bool is_ptx =
        strncmp(bytes, "\x50\xED\x55\xBA", 4) != 0 && strncmp(bytes, "\177ELF", 4) != 0;
    /* Any machine code is taken to be this build's. */
    if (!is_ptx && config.capability < GILLNET_KERNEL_CAPABILITY)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (!is_ptx && config.driver / 1000 < GILLNET_KERNEL_CUDA / 1000)
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;

    /* The library's own kernels are loaded without options, and stay for good. */
    CUmod_st loaded{{}, count != 0};
    std::string errors, info;
    const CUresult result = is_ptx ? read_ptx(bytes, loaded, errors) : CUDA_SUCCESS;
    for (const CUfunc_st &function : loaded.functions)
        info += "ptxas info    : Compiling entry function '" + function.name + "'\n";
    write_log(info, CU_JIT_INFO_LOG_BUFFER, count, options, values);
    write_log(errors, CU_JIT_ERROR_LOG_BUFFER, count, options, values);
    if (result != CUDA_SUCCESS)
        return result;

    if (!is_ptx || count == 0)
        for (const kernel &code : kernels())
            loaded.functions.push_back(CUfunc_st{code.name, code.parameter_sizes, &code});
    *module = *modules.insert(new CUmod_st(std::move(loaded))).first;
    return CUDA_SUCCESS;
}

CUresult module_unload(CUmodule module)
{
    known(module);
    finish_all_streams();
    modules.erase(module);
    delete module;
    return CUDA_SUCCESS;
}

CUresult module_function(CUfunction *function, CUmodule module, const char *name)
{
    for (CUfunc_st &candidate : known(module).functions)
        if (candidate.name == name) {
            *function = &candidate;
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult module_function_count(unsigned *count, CUmodule module)
{
    *count = unsigned(known(module).functions.size());
    return CUDA_SUCCESS;
}

CUresult module_functions(CUfunction *functions, unsigned count, CUmodule module)
{
    for (unsigned i = 0; i < count && i < known(module).functions.size(); i++)
        functions[i] = &module->functions[i];
    return CUDA_SUCCESS;
}

CUresult function_load(CUfunction)
{
    return CUDA_SUCCESS;
}

CUresult function_name(const char **name, CUfunction function)
{
    *name = function->name.c_str();
    return CUDA_SUCCESS;
}

CUresult function_parameter(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (index >= function->parameter_sizes.size())
        return CUDA_ERROR_INVALID_VALUE;
    *offset = 0; /* nothing reads it */
    *size = function->parameter_sizes[index];
    return CUDA_SUCCESS;
}

CUresult function_attribute(int *value, int attribute, CUfunction function)
{
    *value = 0;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = int(max_threads(function));
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *value = function->max_dynamic_shared;
    return CUDA_SUCCESS;
}

CUresult function_set_attribute(CUfunction function, int attribute, int value)
{
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return CUDA_SUCCESS;
    if (value < 0 || value > config.shared)
        return CUDA_ERROR_INVALID_VALUE;
    function->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}

CUresult launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                CUstream stream, void **arguments, void **)
{
    const uint64_t threads = uint64_t{block_x} * block_y * block_z;
    if (!grid_x || !grid_y || !grid_z || grid_x > INT32_MAX || std::max(grid_y, grid_z) > 65535 ||
        threads == 0 || threads > max_threads(function) ||
        shared_bytes > unsigned(function->max_dynamic_shared))
        return CUDA_ERROR_INVALID_VALUE;
    if (free_device_bytes() < 4096)
        return CUDA_ERROR_UNKNOWN; /* as a real driver's does on a full GPU */
    const kernel *code = function->code;
    if (!code)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (code->parameter_sizes != function->parameter_sizes)
        misuse("%s has other parameters in PTX than on the host", code->name);

    if (config.announce == 2)
        fprintf(stderr, "launch on GPU %d: %s\n", current_device(), code->name);

    std::vector<std::vector<char>> copies;
    for (size_t i = 0; i < code->parameter_sizes.size(); i++) {
        const char *bytes = static_cast<const char *>(arguments[i]);
        copies.emplace_back(bytes, bytes + code->parameter_sizes[i]);
    }
    enqueue(stream, [=]() mutable {
        std::vector<void *> pointers;
        pointers.reserve(copies.size());
        for (std::vector<char> &copy : copies)
            pointers.push_back(copy.data());
        if (begin_launch())
            run_grid(*code, uint3{grid_x, grid_y, grid_z}, uint3{block_x, block_y, block_z},
                     shared_bytes, pointers.data());
    });
    return CUDA_SUCCESS;
}

} // namespace fake
