"""Compiles nothing: it packs the libraries that lie in the package, and so needs a platform tag."""

from setuptools import Distribution, setup


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(distclass=PlatformDistribution)
