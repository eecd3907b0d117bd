"""Small projects for each test tool, and the programs that they need."""

import json
import os
import shutil
from pathlib import Path

from tests.support import TOOLS, need

# Short runs on few cores gain nothing from the optimising compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
PROGRAMS = {
    "cargo": ["cargo", "cc"],
    "cmake": ["cmake", "g++"],
    "command": ["node"],
    "go": ["go"],
    "gradle": ["gradle", "javac"],
    "jest": ["npm"],
    "maven": ["mvn", "javac"],
    "node-test": ["npm"],
    "vitest": ["npm"],
}


def path_with_tools():
    return f"{TOOLS}/gradle/bin{os.pathsep}{os.environ['PATH']}"


def need_tool(runner):
    for program in PROGRAMS.get(runner, ()):
        need(
            shutil.which(program),
            f"needs {program}" + ", which `make gradle` installs" * (program == "gradle"),
        )
    need(runner != "cmake" or Path("/usr/include/gtest").exists(), "needs googletest's headers")


def dependency(name, scope="test"):
    group, artifact, *version = name.split(":")
    tail = "".join(f"<version>{one}</version>" for one in version) + f"<scope>{scope}</scope>"
    return f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>{tail}</dependency>"


def plugin(name, version, inner=""):
    return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version>{inner}</plugin>"


def parent_pom(modules=("a", "b"), level=11, compiler="", plugins=""):
    return f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>top</artifactId><version>1</version><packaging>pom</packaging>
  <modules>{"".join(f"<module>{one}</module>" for one in modules)}</modules>
  <properties><maven.compiler.release>{level}</maven.compiler.release><argLine>{QUICK_JVM}</argLine></properties>
  <dependencies>{dependency("org.junit.jupiter:junit-jupiter:5.11.4")}</dependencies>
  <build><plugins>
    {plugin("compiler", "3.13.0", compiler)}{plugin("surefire", "3.5.2")}{plugins}
  </plugins></build>
</project>
"""


def module_pom(name, dependencies=""):
    parent = (
        "<parent><groupId>shop</groupId><artifactId>top</artifactId><version>1</version></parent>"
    )
    inner = dependencies and f"<dependencies>{dependencies}</dependencies>"
    return f"<project><modelVersion>4.0.0</modelVersion>{parent}\n<artifactId>{name}</artifactId>\n{inner}</project>\n"


def java_class(name, body):
    return f"package shop;\npublic class {name} {{\n{body}\n}}\n"


def java_test(name, body):
    imports = "import org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\n"
    return f"package shop;\n{imports}class {name} {{\n{body}\n}}\n"


GRADLE = """
    subprojects {
        apply plugin: 'java-library'
        repositories { mavenCentral() }
        dependencies {
            testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
            testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.11.4'
        }
        test { useJUnitPlatform(); failFast = true; jvmArgs '-XX:TieredStopAtLevel=1' }
        compileJava { options.compilerArgs += ['-Xlint:all', '-Werror'] }
    }
"""
GRADLE_BUILD = {
    "settings.gradle": "include 'a', 'b'\n",
    "build.gradle": GRADLE,
    "gradle.properties": f"org.gradle.jvmargs={QUICK_JVM}\n",
}
CMAKE = "cmake_minimum_required(VERSION 3.19)\nproject(shop CXX)\nenable_testing()\nfind_package(GTest REQUIRED)\n"


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


def package(runner, **more):
    version = {"jest": "29.7.0", "vitest": "2.1.9"}[runner]
    fields = {"name": "shop", "scripts": {"test": runner}, "devDependencies": {runner: version}}
    return json.dumps(fields | more, indent=2)


NODE_COMMAND = """
    [tests]
    command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}", "{files}"]
"""

GO_MOD = "module shop\n\ngo 1.17\n\nrequire github.com/google/uuid v1.6.0\n"
GO_SUM = """
    github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=
    github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=
"""
