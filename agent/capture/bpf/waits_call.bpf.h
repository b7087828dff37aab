// The system call that a task is in, and the file that it may be about. Read here, the descriptor
// cannot have been closed or reused yet.
#pragma once

#include "capture/bpf/stacks.bpf.h"
#include "capture/bpf/waits_abi.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define AF_UNIX 1
#define AF_INET 2

struct qstr {
    const char *name;
} RELOCATED;

struct dentry {
    struct qstr d_name;
} RELOCATED;

struct path {
    struct dentry *dentry;
} RELOCATED;

struct inode {
    unsigned short i_mode;
    unsigned long i_ino;
} RELOCATED;

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
} RELOCATED;

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr, skc_rcv_saddr;
    __u16 skc_dport, skc_num;
    unsigned short skc_family;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} RELOCATED;

struct socket {
    short type;
    struct sock *sk;
} RELOCATED;

struct unix_address {
    int len;
} RELOCATED;

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
} RELOCATED;

struct task_struct___files {
    struct files_struct *files;
} RELOCATED;

static __always_inline void read_unix_name(struct unix_sock *sock, struct waited_file *out)
{
    struct unix_address *address = BPF_CORE_READ(sock, addr);
    if (!address) {
        sock = (struct unix_sock *)BPF_CORE_READ(sock, peer);
        address = BPF_CORE_READ(sock, addr);
    }
    // The struct ends in the address itself: the family, and then the path.
    __u64 size = BPF_CORE_READ(address, len) - sizeof(short);
    if (address && size < FILE_NAME_BYTES)
        bpf_probe_read_kernel(out->name, size,
                              (void *)address + bpf_core_type_size(struct unix_address) +
                                  sizeof(short));
}

static __always_inline void read_socket(struct socket *socket, struct waited_file *out)
{
    struct sock_common *common = (struct sock_common *)BPF_CORE_READ(socket, sk);
    out->socket_type = BPF_CORE_READ(socket, type);
    out->family = BPF_CORE_READ(common, skc_family);
    out->local_port = BPF_CORE_READ(common, skc_num);
    out->peer_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    if (out->family == AF_UNIX) {
        if (bpf_core_type_exists(struct unix_sock))
            read_unix_name((struct unix_sock *)common, out);
    } else if (out->family == AF_INET) {
        bpf_core_read(out->local_address, sizeof(__u32), &common->skc_rcv_saddr);
        bpf_core_read(out->peer_address, sizeof(__u32), &common->skc_daddr);
    } else if (bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(out->local_address, sizeof(struct in6_addr), &common->skc_v6_rcv_saddr);
        bpf_core_read(out->peer_address, sizeof(struct in6_addr), &common->skc_v6_daddr);
    }
}

static __always_inline void read_file(struct task_struct *task, __u64 fd, struct waited_file *out)
{
    struct task_struct___files *owner = (void *)task;
    struct fdtable *table = BPF_CORE_READ(owner, files, fdt);
    if (fd >= BPF_CORE_READ(table, max_fds))
        return;
    struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
    out->mode = BPF_CORE_READ(file, f_inode, i_mode);
    out->inode = BPF_CORE_READ(file, f_inode, i_ino);
    if ((out->mode & S_IFMT) == S_IFSOCK)
        read_socket(BPF_CORE_READ(file, private_data), out);
    else
        bpf_probe_read_kernel_str(out->name, FILE_NAME_BYTES,
                                  BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

static __always_inline void read_call(struct task_struct *task, struct waited_call *call)
{
    __builtin_memset(call, 0, sizeof(*call));
#ifdef __TARGET_ARCH_arm64
    // orig_x0 and syscallno follow the user's registers.
    const __u32 slots[CALL_ARGUMENTS] = {34, 1, 2, 3, 4, 5}, number_slot = 35;
#else
    // rdi, rsi, rdx, r10, r8, r9; orig_rax.
    const __u32 slots[CALL_ARGUMENTS] = {14, 13, 12, 7, 9, 8}, number_slot = 15;
#endif
    call->number = (__s32)saved_register(task, number_slot);
#pragma unroll
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        call->arguments[i] = saved_register(task, slots[i]);
    if (call->number >= 0)
        read_file(task, call->arguments[0], &call->file);
}
