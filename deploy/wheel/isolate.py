"""Keeps the wheel's libraries apart from any others in the process.

A Python process may hold another libstdc++, OpenSSL, Protobuf or Abseil. The loader takes the first
library of a name, and may take the first symbol of a name from any library, so both get new names.
"""

import subprocess
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerNeedSection
from elftools.elf.sections import SymbolTableSection

PREFIX = "libplume_"
# A process must have only one unwinder, so this is the system's. Only Highway takes the wheel's,
# for a conversion from float16 that those before GCC 12 lack.
LIBGCC = "libgcc_s.so.1"


def exports_of(library: Path) -> set[str]:
    with library.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        assert isinstance(table, SymbolTableSection)
        return {
            s.name for s in table.iter_symbols() if s["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")
        }


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output(["patchelf", *arguments], text=True)


def rename_versions(path: Path) -> None:
    """Or auditwheel takes the wheel's own GLIBCXX_3.4.31, say, for a demand on the system."""
    with path.open("r+b") as file:
        elf = ELFFile(file)
        offsets: list[int] = []
        for section in elf.iter_sections():
            if isinstance(section, GNUVerDefSection):
                _, *versions = section.iter_versions()  # The first is the library itself.
                offsets += [next(names)["vda_name"] for _, names in versions]
            if isinstance(section, GNUVerNeedSection):
                for library, names in section.iter_versions():
                    if str(library.name).startswith(PREFIX):
                        offsets += [name["vna_name"] for name in names]
        strings = next(elf.iter_sections("SHT_DYNSYM"))["sh_link"]
        start = elf.get_section(strings)["sh_offset"]
        for offset in offsets:
            file.seek(start + offset)
            file.write(b"p")


def rename_needs(file: Path, new_names: dict[str, str]) -> None:
    changes: list[str] = []
    for name in patchelf("--print-needed", file).split():
        if name in new_names and (name != LIBGCC or file.name.startswith("libhwy")):
            changes += ["--replace-needed", name, new_names[name]]
    if changes:
        patchelf(*changes, file)


def isolate(package: Path) -> None:
    libraries = sorted((package / "lib").iterdir())
    new_names = {each.name: each.name.replace("lib", PREFIX, 1) for each in libraries}
    symbols = {name for each in libraries if each.name != LIBGCC for name in exports_of(each)}
    search_paths = dict.fromkeys(libraries, "$ORIGIN")
    search_paths[package / "bin/plume"] = "$ORIGIN/../lib"
    search_paths[next(package.glob("_native*"))] = "$ORIGIN/lib"

    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} _p{name}\n" for name in sorted(symbols - {""}))
        renames.flush()
        for file, search_path in search_paths.items():
            patchelf("--rename-dynamic-symbols", renames.name, file)
            rename_needs(file, new_names)
            patchelf("--force-rpath", "--set-rpath", search_path, file)
            rename_versions(file)
    for library in libraries:
        patchelf("--set-soname", new_names[library.name], library)
        library.rename(library.with_name(new_names[library.name]))
