"""C++ from .proto files, with the environment's protoc."""

def cc_grpc_library(name, srcs, services):
    """Compiles messages and gRPC stubs. Imports and includes are relative to the package.

    Args:
      name: the cc_library to define.
      srcs: all .proto files.
      services: those of them that define a service.
    """
    stems = [src.removesuffix(".proto") + ".pb" for src in srcs]
    stems += [src.removesuffix(".proto") + ".grpc.pb" for src in services]
    protoc = "$(location @conda//:bin/protoc) -I %s " % native.package_name()
    native.genrule(
        name = name + "_sources",
        srcs = srcs,
        outs = [stem + extension for stem in stems for extension in (".h", ".cc")],
        cmd = protoc + "--cpp_out=$(RULEDIR) $(SRCS) && " +
              protoc + "--plugin=protoc-gen-grpc=$(location @conda//:bin/grpc_cpp_plugin) " +
              "--grpc_out=$(RULEDIR) " + " ".join(["$(location %s)" % src for src in services]),
        tools = ["@conda//:bin/grpc_cpp_plugin", "@conda//:bin/protoc"],
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".cc" for stem in stems],
        hdrs = [stem + ".h" for stem in stems],
        includes = ["."],
        deps = ["@conda//:grpc"],
    )
