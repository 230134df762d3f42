#include "arrays/files.h"
#include "core/readers/arrays/file_formats.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char LFS_POINTER[] = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";

static void link_in(const char *folder, const char *name, const char *target)
{
    char *path = td_sprintf("%s/%s", folder, name);
    assert_int_equal(symlink(target, path), 0);
    free(path);
}

static const char *describe_refreshed(struct td_dump *dump, const char *folder)
{
    struct td_error err;
    assert_ok(td_dump_refresh(dump, &err), &err);
    return describe_dump(dump, folder);
}

static void paths_name_the_tensors_in_natural_order(void **state)
{
    write_scalar_npy(*state, "fc10.npy", 1);
    write_scalar_npy(*state, "fc2.npy", 2);
    write_scalar_npy(*state, "fc2.raw", 3);
    write_scalar_npy(*state, "head/with space é.npy", 4);
    write_scalars(*state, "head/weights.safetensors", "ab", 5);
    assert_string_equal(describe(*state, ""), "fc2 int8 () 2\n"
                                              "fc2~2 int8 () 3\n"
                                              "fc10 int8 () 1\n"
                                              "head/weights/a int8 () 5\n"
                                              "head/weights/b int8 () 6\n"
                                              "head/with space é int8 () 4\n");
}

static void clutter_links_and_fifos_do_no_harm(void **state)
{
    write_text(*state, "notes.txt", "hello");
    write_text(*state, "config.json", "{\"abc\": {\"d\": 1}}");
    write_text(*state, "tokenizer.model", LFS_POINTER);
    write_text(*state, "vocabulary.bin", "of another program");
    write_text(*state, "._a.npy", "resource fork");
    write_text(*state, "done", "");
    assert_contains(describe(*state, ""), "no dump and no tensor files");
    write_scalar_npy(*state, "inner/a.npy", 1);
    link_in(*state, "inner/loop", "..");
    link_in(*state, "b.npy", "inner/a.npy");
    char *fifo = td_sprintf("%s/pipe.npy", (char *)*state);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    free(fifo);
    assert_string_equal(describe(*state, ""), "b int8 () 1\ninner/a int8 () 1\n");
}

static void files_that_should_hold_tensors_are_damage(void **state)
{
    write_scalar_npy(*state, "a.npy", 1);
    write_text(*state, "b.npy", "");
    write_text(*state, "c.pt", "PK");
    write_text(*state, "d.bin", LFS_POINTER);
    link_in(*state, "e.safetensors", "nowhere");
    char *formats = td_file_format_names();
    char *expected =
        td_sprintf("a int8 () 1\n"
                   "b fails\n"
                   "damage: b.npy: b: the file is empty\n"
                   "damage: c.pt: cut short, or not an %s file\n"
                   "damage: d.bin: this is a Git LFS pointer and not the file itself; fetch that with git lfs pull\n"
                   "damage: e.safetensors: No such file or directory\n",
                   formats);
    assert_string_equal(describe(*state, ""), expected);
    assert_contains(formats, "npy, npz, ");
    free(expected);
    free(formats);
    assert_contains(describe(*state, "d.bin"), "error: d.bin: this is a Git LFS pointer");
}

static void folders_nest_up_to_a_limit(void **state)
{
    struct td_buffer name = { 0 };
    for (int depth = 0; depth <= TD_MAX_FOLDER_DEPTH; depth++)
        td_buffer_puts(&name, "d/");
    td_buffer_puts(&name, "deep.npy");
    write_scalar_npy(*state, name.data, 1);
    write_scalar_npy(*state, "a.npy", 1);
    assert_contains(describe(*state, ""), "d/: folders are nested past the limit of 128");
    td_buffer_free(&name);
}

static void a_file_that_changes_after_listing_is_not_misread(void **state)
{
    write_scalars(*state, "a", "x", 1);
    struct td_dump *dump = open_in(*state, "a", false);
    assert_string_equal(describe_dump(dump, *state), "x int8 () 1\n");
    write_scalars(*state, "a", "wx", 1);
    assert_string_equal(describe_dump(dump, *state), "x fails\ndamage: a: the file has changed since it was listed\n");
    td_dump_unref(dump);
}

static void numbered_folders_are_runs(void **state)
{
    write_scalar_npy(*state, "step_2/a.npy", 1);
    write_scalar_npy(*state, "step_2/b.npy", 2);
    write_scalar_npy(*state, "step_10/a.npy", 3);
    write_text(*state, "logs_1/notes", "");
    write_text(*state, "logs_2/notes", "");
    link_in(*state, "latest", "step_10");
    link_in(*state, "step_2/up", "..");
    assert_string_equal(describe(*state, ""), "[step_2]\na int8 () 1\nb int8 () 2\n[step_10]\na int8 () 3\n");
}

static void numbered_checkpoints_are_runs_and_the_rest_one_more(void **state)
{
    write_text(*state, "epoch0.safetensors", "");
    write_scalars(*state, "epoch1.safetensors", "a", 1);
    write_scalars(*state, "epoch2.safetensors", "a", 2);
    write_scalars(*state, "best.safetensors", "a", 3);
    assert_string_equal(describe(*state, ""), "[epoch0.safetensors]\n"
                                              "[epoch1.safetensors]\na int8 () 1\n"
                                              "[epoch2.safetensors]\na int8 () 2\n"
                                              "[other files]\nbest/a int8 () 3\n"
                                              "damage: epoch0.safetensors: the file is empty\n");
}

static void other_numbered_files_are_one_run(void **state)
{
    write_scalars(*state, "differ/part1.safetensors", "a", 1);
    write_scalars(*state, "differ/part2.safetensors", "a", 2);
    write_scalars(*state, "differ/part3.safetensors", "b", 3);
    assert_string_equal(describe(*state, "differ"), "part1/a int8 () 1\npart2/a int8 () 2\npart3/b int8 () 3\n");
    write_scalar_npy(*state, "lone/out1", 1);
    write_scalar_npy(*state, "lone/out2", 2);
    assert_string_equal(describe(*state, "lone"), "out1 int8 () 1\nout2 int8 () 2\n");
    write_scalar_npy(*state, "model/layer1/a.npy", 1);
    write_scalar_npy(*state, "model/layer2/a.npy", 2);
    assert_string_equal(describe(*state, "model"), "layer1/a int8 () 1\nlayer2/a int8 () 2\n");
}

static void a_run_is_indexed_when_it_is_asked_for(void **state)
{
    write_scalar_npy(*state, "1/a.npy", 1);
    write_scalar_npy(*state, "2/a.npy", 2);
    struct td_dump *dump = open_in(*state, "", false);
    assert_int_equal(td_dump_run_count(dump), 2);
    write_scalar_npy(*state, "2/late.npy", 3);
    assert_string_equal(describe_dump(dump, *state), "[1]\na int8 () 1\n[2]\na int8 () 2\nlate int8 () 3\n");
    td_dump_unref(dump);
}

static void following_adds_only_what_is_new_and_whole(void **state)
{
    struct td_dump *dump = open_in(*state, "", true);
    write_scalar_npy(*state, "step1/b.npy", 1);
    assert_string_equal(describe_refreshed(dump, *state), "[step1]\nb int8 () 1\n");
    write_scalar_npy(*state, "step1/a.npy", 2);
    write_npy(*state, "step2/b.npy", "{'descr': '|i1', 'fortran_order': False, 'shape': ()}", NULL, 0);
    write_text(*state, "step2/c.pt", "");
    assert_string_equal(describe_refreshed(dump, *state), "[step1]\nb int8 () 1\na int8 () 2\n[step2]\n");
    write_file(*state, "step2/b.npy", "ab", BYTES("\3"));
    char *abandoned = td_sprintf("%s/step2/c.pt", (char *)*state);
    assert_int_equal(utimensat(AT_FDCWD, abandoned, (struct timespec[2]){ { 1 }, { 1 } }, 0), 0);
    free(abandoned);
    assert_string_equal(describe_refreshed(dump, *state), "[step1]\nb int8 () 1\na int8 () 2\n[step2]\nb int8 () 3\n"
                                                          "damage: step2/c.pt: the file is empty\n");
    write_scalars(*state, "step2/c.pt", "x", 4);
    assert_string_equal(describe_refreshed(dump, *state),
                        "[step1]\nb int8 () 1\na int8 () 2\n[step2]\nb int8 () 3\nc/x int8 () 4\n");
    td_dump_unref(dump);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(paths_name_the_tensors_in_natural_order),
        scratch_test(clutter_links_and_fifos_do_no_harm),
        scratch_test(files_that_should_hold_tensors_are_damage),
        scratch_test(folders_nest_up_to_a_limit),
        scratch_test(a_file_that_changes_after_listing_is_not_misread),
        scratch_test(numbered_folders_are_runs),
        scratch_test(numbered_checkpoints_are_runs_and_the_rest_one_more),
        scratch_test(other_numbered_files_are_one_run),
        scratch_test(a_run_is_indexed_when_it_is_asked_for),
        scratch_test(following_adds_only_what_is_new_and_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
