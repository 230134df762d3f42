/* Each is told by a magic number, by its name, or by both where either alone is common. */
#include "core/readers/arrays/unread_formats.h"

#include "core/base/text.h"

#include <fnmatch.h>

static const char OLD_PICKLE[] = "this is a pickle of protocol 0 or 1; save it again with a newer protocol";

static const struct {
    const char *names; /* patterns as for the shell, between blanks */
    const char *magic;
    size_t magic_at;
    const char *refusal;
} formats[] = {
    { "*.onnx.data *.onnx_data",
      .refusal = "this is the external data of an ONNX model, and no model beside it lists it" },
    { .magic = "TFL3", 4, "this is a TensorFlow Lite model; open the model that it was converted from" },
    { "*.tflite", .refusal = "this is a TensorFlow Lite model; open the model that it was converted from" },
    { "*.pte *.ptd", .refusal = "this is an ExecuTorch program; open the .pt2 that it was made from" },
    { "*.ort", .refusal = "this is a model in ONNX Runtime's format; open the .onnx that it was made from" },
    { "input_[0-9]*.pb output_[0-9]*.pb",
      .refusal = "this is a tensor of ONNX's test data; read it with onnx.load_tensor, and save it with numpy.save" },
    { "model.tar.gz", "\x1f\x8b", 0, TD_COMPRESSED_REFUSAL },
    { "*.engine *.trt", .refusal = "this is a TensorRT engine; open the model that it was built from" },
    { "*.mlmodel", .refusal = "this is a Core ML model; open the model that it was converted from" },
    { "*.caffemodel", .refusal = "this is a Caffe model; save its blobs with numpy.savez" },
    { "*.t7", .refusal = "this is a Torch7 file; load it with torchfile, and save it with numpy.savez" },
    { "*.pdiparams", .refusal = "these are PaddlePaddle's parameters; save them with numpy.savez" },
    { "*.params", "\x12\x01", 0, "these are MXNet's parameters; save them with numpy.savez" },
    { .magic = "lmgg", 0, "this is llama.cpp's GGML format; convert it with convert_llama_ggml_to_gguf.py" },
    { .magic = "fmgg", 0, "this is llama.cpp's GGMF format; convert it with convert_llama_ggml_to_gguf.py" },
    { .magic = "tjgg", 0, "this is llama.cpp's GGJT format; convert it with convert_llama_ggml_to_gguf.py" },
    { .magic = "MATLAB ", 0, "this is a MATLAB file; load it with scipy.io.loadmat, and save it with numpy.savez" },
    { "*.nc", "CDF", 0, "this is a NetCDF file; save its variables with numpy.savez" },
    { "*.joblib", .refusal = TD_JOBLIB_REFUSAL },
    { "*.pkl *.pickle", "(", 0, OLD_PICKLE },
    { "*.pkl *.pickle", "c", 0, OLD_PICKLE },
    { "*.pkl *.pickle", "}", 0, OLD_PICKLE },
    { "*.pkl *.pickle", "]", 0, OLD_PICKLE },
    { "*.nemo *.pt *.pth *.pth.tar", "ustar", 257,
      "this is a tar archive, as NeMo and the first PyTorch wrote; unpack it" },
    { "*.nemo", .refusal = TD_COMPRESSED_REFUSAL },
    { "*.pt *.pth *.npy *.pkl", "\x1f\x8b", 0, TD_COMPRESSED_REFUSAL },
};

static bool has_name(const char *path, const char *patterns)
{
    char *copy = td_strdup(patterns), *rest = copy;
    bool found = false;
    for (const char *pattern; !found && (pattern = strsep(&rest, " "));)
        found = fnmatch(pattern, td_base_name(path), 0) == 0;
    free(copy);
    return found;
}

const char *td_unread_format(const struct td_file_head *head)
{
    for (size_t i = 0; i < TD_COUNT(formats); i++)
        if ((!formats[i].magic || td_starts(head->data + formats[i].magic_at, formats[i].magic)) &&
            (!formats[i].names || has_name(head->file->path, formats[i].names)))
            return formats[i].refusal;
    return NULL;
}
