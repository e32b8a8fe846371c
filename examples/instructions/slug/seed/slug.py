import sys


def slug(title: str) -> str:
    return "-".join(title.lower().split())


if __name__ == "__main__":
    print(slug(sys.argv[1]))
