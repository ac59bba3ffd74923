// Usage: remove-thread-local INPUT.o OUTPUT.o SYMBOL
//
// A build step. INPUT.o reads the offset of the initial-exec thread-local variable SYMBOL from the
// GOT and adds it to the thread pointer. OUTPUT.o reads that offset from an ordinary undefined
// variable named SYMBOL instead, so its user chooses where the data lies.

#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0) err(1, "cannot open %s", path);
  long end = ftell(file);
  if (end < (long)sizeof(Elf64_Ehdr) || fseek(file, 0, SEEK_SET) != 0)
    errx(1, "%s is not an object file", path);
  *size = (size_t)end;
  char* image = malloc(*size);
  if (!image || fread(image, 1, *size, file) != *size) err(1, "cannot read %s", path);
  fclose(file);
  return image;
}

// Returns the number of rewritten relocations.
static size_t rewrite_relocations(char* image, const Elf64_Shdr* sections, size_t section_index,
                                  const char* name) {
  const Elf64_Shdr* section = &sections[section_index];
  const Elf64_Shdr* symbol_table = &sections[section->sh_link];
  const char* names = image + sections[symbol_table->sh_link].sh_offset;
  Elf64_Sym* symbols = (Elf64_Sym*)(image + symbol_table->sh_offset);
  Elf64_Rela* relocations = (Elf64_Rela*)(image + section->sh_offset);
  size_t count = 0;
  for (size_t index = 0; index < section->sh_size / sizeof *relocations; index++) {
    Elf64_Xword* info = &relocations[index].r_info;
    Elf64_Sym* symbol = &symbols[ELF64_R_SYM(*info)];
    if (strcmp(names + symbol->st_name, name) != 0) continue;
    if (ELF64_R_TYPE(*info) != R_X86_64_GOTTPOFF)
      errx(1, "%s has a relocation of type %lu, expected GOTTPOFF", name, ELF64_R_TYPE(*info));
    *info = ELF64_R_INFO(ELF64_R_SYM(*info), R_X86_64_PC32);
    *symbol = (Elf64_Sym){.st_name = symbol->st_name,
                          .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
                          .st_other = STV_HIDDEN};
    count++;
  }
  return count;
}

int main(int argc, char** argv) {
  if (argc != 4) errx(2, "usage: remove-thread-local INPUT.o OUTPUT.o SYMBOL");
  size_t size = 0;
  char* image = read_file(argv[1], &size);
  const Elf64_Ehdr* header = (Elf64_Ehdr*)image;
  Elf64_Shdr* sections = (Elf64_Shdr*)(image + header->e_shoff);
  size_t count = 0;
  for (size_t index = 0; index < header->e_shnum; index++) {
    sections[index].sh_flags &= ~(Elf64_Xword)SHF_TLS;
    if (sections[index].sh_type == SHT_RELA)
      count += rewrite_relocations(image, sections, index, argv[3]);
  }
  if (count == 0) errx(1, "%s does not refer to %s", argv[1], argv[3]);
  FILE* output = fopen(argv[2], "wb");
  if (!output || fwrite(image, 1, size, output) != size || fclose(output) != 0)
    err(1, "cannot write %s", argv[2]);
  free(image);
}
