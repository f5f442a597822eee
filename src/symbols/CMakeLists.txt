tare_sources(. elf_file unwind ON linux64)
