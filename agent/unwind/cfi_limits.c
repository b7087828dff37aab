#include "unwind/cfi_limits.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>

#include "base/bytes.h"

enum { MAX_REGISTER = 1024, MAX_REMEMBERED_STATES = 256, OPERAND_IN_OPCODE = 0x3f };

// r: a register, n: another LEB128 number, b: a block, a: an address, digit: so many bytes.
static const char *const operands[OPERAND_IN_OPCODE + 1] = {
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_MIPS_advance_loc8] = "8",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rn",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register] = "n",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

static uint64_t take_number(struct bytes *bytes)
{
    uint64_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        byte = bytes_u8(bytes);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

static void skip_address(struct bytes *bytes, uint8_t encoding)
{
    unsigned format = encoding & 7;
    if (format == DW_EH_PE_uleb128)
        take_number(bytes);
    else
        bytes_take(bytes, format == DW_EH_PE_absptr ? sizeof(uint64_t) : 1U << (format - 1));
}

static bool program_exceeds(struct bytes program, uint8_t encoding)
{
    int states = 0;
    while (program.left && !program.failed && states <= MAX_REMEMBERED_STATES) {
        uint8_t opcode = bytes_u8(&program);
        states += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if ((opcode & ~OPERAND_IN_OPCODE) == DW_CFA_offset)
            take_number(&program);
        for (const char *kind = opcode <= OPERAND_IN_OPCODE ? operands[opcode] : NULL;
             kind && *kind; kind++) {
            if (*kind == 'a')
                skip_address(&program, encoding);
            else if (*kind == 'b')
                bytes_take(&program, take_number(&program));
            else if (g_ascii_isdigit(*kind))
                bytes_take(&program, *kind - '0');
            else if (take_number(&program) > MAX_REGISTER && *kind == 'r')
                return true;
        }
    }
    return states > MAX_REMEMBERED_STATES;
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    struct bytes data = bytes_of(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return bytes_u8(&data);
        if (*letter == 'P')
            skip_address(&data, bytes_u8(&data));
        else if (*letter == 'L')
            bytes_u8(&data);
    }
    return DW_EH_PE_absptr;
}

static bool function_exceeds(const Dwarf_FDE *fde, const Dwarf_CIE *cie)
{
    uint8_t encoding = address_encoding(cie);
    struct bytes rest = bytes_of(fde->start, fde->end - fde->start);
    skip_address(&rest, encoding);
    skip_address(&rest, encoding);
    bytes_take(&rest,
               cie->augmentation[0] == 'z' ? take_number(&rest) : cie->fde_augmentation_data_size);
    return program_exceeds(rest, encoding);
}

bool cfi_exceeds_limits(Elf_Data *table, bool is_eh_frame)
{
    static const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    Dwarf_CFI_Entry entry, common = {0};
    Dwarf_Off common_at = UINT64_MAX, unused = 0;
    for (Dwarf_Off at = 0, next = 0;
         table && table->d_buf && dwarf_next_cfi(ident, table, is_eh_frame, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            const Dwarf_CIE *cie = &entry.cie;
            struct bytes program =
                bytes_of(cie->initial_instructions,
                         cie->initial_instructions_end - cie->initial_instructions);
            if (program_exceeds(program, address_encoding(cie)))
                return true;
            continue;
        }
        if (entry.fde.CIE_pointer != common_at) {
            common_at = entry.fde.CIE_pointer;
            if (common_at >= table->d_size ||
                dwarf_next_cfi(ident, table, is_eh_frame, common_at, &unused, &common) != 0)
                common.CIE_id = 0;
        }
        if (dwarf_cfi_cie_p(&common) && function_exceeds(&entry.fde, &common.cie))
            return true;
    }
    return false;
}
