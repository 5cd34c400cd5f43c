/* The peer that adlc's snapshot is measured against: a conventional one, tuned, in C.
 *
 * Threads take folders from a shared list and hash one file at a time with OpenSSL. It keeps no
 * result and checks no bound. Without hashing it shows what the kernel alone charges.
 */
#define _GNU_SOURCE
#define OPENSSL_API_COMPAT 10100 /* SHA256_Init has less overhead for a file than EVP has. */
#include <dirent.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct folder {
    struct folder *next;
    char path[];
};

struct walk {
    int root;
    bool hash;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct folder *pending;
    long unfinished;
    _Atomic long long bytes;
    _Atomic bool failed;
};

static void add_folder(struct walk *walk, const char *parent, const char *name) {
    size_t room = strlen(parent) + strlen(name) + 2;
    struct folder *folder = malloc(sizeof *folder + room);
    if (!folder) abort();
    snprintf(folder->path, room, "%s/%s", parent, name);
    pthread_mutex_lock(&walk->mutex);
    folder->next = walk->pending;
    walk->pending = folder;
    walk->unfinished++;
    pthread_mutex_unlock(&walk->mutex);
    pthread_cond_signal(&walk->changed);
}

/* Returns NULL once every folder is finished. */
static struct folder *next_folder(struct walk *walk, bool finished_one) {
    pthread_mutex_lock(&walk->mutex);
    if (finished_one && --walk->unfinished == 0) pthread_cond_broadcast(&walk->changed);
    while (walk->unfinished && !walk->pending) pthread_cond_wait(&walk->changed, &walk->mutex);
    struct folder *folder = walk->pending;
    if (folder) walk->pending = folder->next;
    pthread_mutex_unlock(&walk->mutex);
    return folder;
}

static long long read_file(struct walk *walk, int folder, const char *name) {
    _Alignas(64) unsigned char buffer[1 << 17];
    struct stat status;
    long long done = 0;
    SHA256_CTX context;
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW);
    if (file < 0 || fstat(file, &status) < 0) {
        walk->failed = true;
        return 0;
    }
    SHA256_Init(&context);
    while (done < status.st_size) {
        ssize_t got = read(file, buffer, sizeof buffer);
        if (got <= 0) {
            walk->failed = true;
            break;
        }
        if (walk->hash) SHA256_Update(&context, buffer, got);
        done += got;
    }
    if (walk->hash) SHA256_Final(buffer, &context);
    close(file);
    return done;
}

static void read_folder(struct walk *walk, const char *path) {
    int fd = openat(walk->root, path, O_RDONLY | O_DIRECTORY);
    _Alignas(struct dirent64) char records[1 << 15];
    long long bytes = 0;
    ssize_t length;
    while ((length = getdents64(fd, records, sizeof records)) > 0) {
        for (ssize_t at = 0; at < length;) {
            struct dirent64 *entry = (struct dirent64 *)(records + at);
            const char *name = entry->d_name;
            at += entry->d_reclen;
            if (entry->d_type == DT_REG)
                bytes += read_file(walk, fd, name);
            else if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
                add_folder(walk, path, name);
        }
    }
    if (length < 0) walk->failed = true;
    walk->bytes += bytes;
    close(fd);
}

static void *serve(void *walk) {
    for (struct folder *folder = next_folder(walk, false); folder; folder = next_folder(walk, true)) {
        read_folder(walk, folder->path);
        free(folder);
    }
    return NULL;
}

/* Returns the number of bytes read, or -1. The caller is one of the threads. */
long long walk_tree(const char *root, int threads, bool hash) {
    struct walk walk = {
        .root = open(root, O_RDONLY | O_DIRECTORY),
        .hash = hash,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    pthread_t others[threads];
    int started = 0;
    add_folder(&walk, ".", "");
    while (started < threads - 1 && pthread_create(&others[started], NULL, serve, &walk) == 0) started++;
    serve(&walk);
    for (int index = 0; index < started; index++) pthread_join(others[index], NULL);
    close(walk.root);
    return walk.failed || started < threads - 1 ? -1 : walk.bytes;
}
