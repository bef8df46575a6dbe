"""Lets threadpoolctl limit the threads of a build without OpenMP, which imports this module."""

import threadpoolctl


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = "openmp"  # so that the same call limits manifill on every platform
    internal_api = "manifill"
    filename_prefixes = ("_core.",)
    check_symbols = ("manifill_thread_limit",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.manifill_thread_limit())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.manifill_set_thread_limit(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
