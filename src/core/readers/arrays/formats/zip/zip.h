/* Where the members of a ZIP archive lie. */
#pragma once

#include "core/readers/arrays/file_contents.h"

enum td_zip_fault { TD_ZIP_SOUND, TD_ZIP_CUT, TD_ZIP_MISPLACED, TD_ZIP_FOREIGN_METHOD, TD_ZIP_LOST };

struct td_zip_member {
    char *name;
    struct td_extent extent;
    uint8_t fault;        /* enum td_zip_fault */
    bool is_used;         /* set by the format, once it has read the member or knows what it is */
    uint32_t header_size; /* of what lies before the extent; 0 in an archive that was salvaged */
};

/* A zeroed one is empty. */
struct td_zip {
    TD_LIST(struct td_zip_member) members; /* in the archive's order */
    bool salvaged;                         /* it has no directory, so members may be missing */
};

/* Whether the file is an archive with a member whose name ends so. Of a cut one only the first member counts. */
bool td_zip_holds(const struct td_file_head *head, const char *suffix);
/* The same for a member whose name passes the test. */
bool td_zip_holds_any(const struct td_file_head *head, bool (*test)(const char *name, const void *context),
                      const void *context);
/* Empty if the file is no archive. The caller frees it. */
char *td_zip_first_name(const struct td_file_head *head);
/* The first members that the directory lists. Without one it finds none, and sets `salvaged`. */
bool td_zip_read_first(struct td_bytes *file, size_t most, struct td_zip *zip, struct td_error *err);
/* An archive without a readable directory is salvaged, which is noted as damage in `contents`. */
bool td_zip_read(struct td_bytes *file, struct td_zip *zip, struct td_file_contents *contents, struct td_error *err);
/* Makes the member the array's storage. False, with the array marked, if it cannot be read. */
bool td_zip_store(const struct td_zip_member *member, struct td_array *array);
struct td_bytes *td_zip_open(struct td_bytes *file, const struct td_zip_member *member, struct td_error *err);
/* The member's path below the one folder, of any name, in which PyTorch puts everything. */
const char *td_zip_below_top(const struct td_zip_member *member);
/* Lists the member as a file of its own, if it is one of tensors. The error does not name the archive. */
bool td_zip_list_member(struct td_bytes *file, struct td_zip_member *member, const char *name,
                        struct td_file_contents *contents, struct td_error *err);
/* Call it last. It lists the members that are not used, and counts bytes that belong to no member as unread. */
bool td_zip_list_rest(struct td_bytes *file, struct td_zip *zip, bool has_top_folder, struct td_file_contents *contents,
                      struct td_error *err);
void td_zip_free(struct td_zip *zip);

/* The header before each member, which is followed by the name and then by extra fields. */
#define TD_ZIP_LOCAL_MAGIC "PK\3\4"
struct __attribute__((packed)) td_zip_local_header {
    char magic[4];
    uint16_t version, flags, method, time, date;
    uint32_t crc, packed_size, size;
    uint16_t name_length, extra_length;
};

/* Adds a member whose extent is known, and takes `name`. `method` is ZIP's number for the compression. */
void td_zip_add(struct td_zip *zip, char *name, struct td_extent extent, unsigned method, bool encrypted);
/* Adds the members that their own headers lead to, from the start of the file. Fails only if reading does. */
bool td_zip_salvage(struct td_bytes *file, struct td_zip *zip, struct td_error *err);
