"""Assembles the tracing data that describes a recording's tracepoints."""
import struct

COMMON = [("unsigned short common_type", 0, 2), ("unsigned char common_flags", 2, 1),
          ("unsigned char common_preempt_count", 3, 1), ("int common_pid", 4, 4)]


def trace_format(name, id, fields, print_format):
    """`fields` holds (declaration, offset, size)."""
    def lines(group):
        return "".join(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\t"
                       f"signed:{int(declaration.startswith('int'))};\n"
                       for declaration, offset, size in group)
    return (f"name: {name}\nID: {id}\nformat:\n{lines(COMMON)}\n{lines(fields)}\n"
            f"print fmt: {print_format}\n").encode()


def tracing_data(system, *formats, order="<", strings=b""):
    def sized(layout, data):
        return struct.pack(order + layout, len(data)) + data
    return (b"\x17\x08\x44tracing0.6\0" + struct.pack(order + "BBI", order == ">", 8, 4096)
            + b"header_page\0" + sized("Q", b"") + b"header_event\0" + sized("Q", b"")
            + struct.pack(order + "II", 0, 1) + system.encode() + b"\0"
            + struct.pack(order + "I", len(formats))
            + b"".join(sized("Q", format) for format in formats)
            + sized("I", b"") + sized("I", strings) + sized("Q", b""))
