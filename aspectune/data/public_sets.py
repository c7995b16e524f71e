"""The public data sets that `fetch` knows: their terms, addresses and hashes."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from aspectune.errors import InputError, brief


@dataclass(frozen=True)
class DataSet:
    terms: str
    url: str
    files: dict[str, str]  # the SHA-256 of each path under the URL

    def local_path(self, name: str) -> str:
        """A folder holds the splits of one set, or of one domain in one language."""
        folder, _, file = name.replace("/raw/", "/").rpartition("/")
        return f"{folder.replace('/', '-')}/{file}" if folder else file


DATA_SETS = {
    "germeval2017": DataSet(
        "GermEval 2017 was labelled by Wojatzki et al. (2017). Licence: CC BY-NC 2.0, so no commercial use.",
        "http://ltdata1.informatik.uni-hamburg.de/germeval2017",
        {
            "train-2017-09-15.xml": "b90022252e733bd4ed7b85a7c587d630e0dd706341fd86852d973d876abf237a",
            "dev-2017-09-15.xml": "f15e35909055f6368266b28cca36f5c3a72872e50b0ebe33d4a436db85957880",
            "test_syn-2017-09-15.xml": "8d535d130493e339af92d179c3438f7d90ab660935a9627fd06e6fd14505c61c",
            "test_dia-2017-09-15.xml": "18aad7a8224a16756210dbc6e22e1c6fae26817c91ce17593faeeb933c1557dd",
        },
    ),
    "mams": DataSet(
        "MAMS was labelled by Jiang et al. (2019). Licence: Apache-2.0.",
        "https://raw.githubusercontent.com/siat-nlp/MAMS-for-ABSA/cddcdb0f423b3fdb2c76b70744737abed3a00d17/data",
        {
            "MAMS-ACSA/raw/train.xml": "24c6a1a9f769ec5a9a1fc9a63077001339cec65317e3e72cf053d8055ec5f1ac",
            "MAMS-ACSA/raw/val.xml": "d4536b0ced8e77f53f88ff1835fcf561e0de02e41a509982f76eb9b8a375b2ed",
            "MAMS-ACSA/raw/test.xml": "cc0dc3c5b711653daa9ac886c6517d3ebf8752954b73715692d7765fec4a57f5",
            "MAMS-ATSA/raw/train.xml": "26ba39142b28169ebc80408294f4e27493bd1e127c6aa2e85ab4bc750bf8017a",
            "MAMS-ATSA/raw/val.xml": "5b7d225e2f9482a3814f15aed04ff8323105171a47d22d9899d871c4e0ba86ca",
            "MAMS-ATSA/raw/test.xml": "f1a5f53b785335e9c57a1f82b1415026f821040b9e9662a2e467d47a54f20aa9",
        },
    ),
    "m-absa": DataSet(
        "M-ABSA was labelled by Wu et al. (2025), on earlier public sets. It states no licence, so ask its authors "
        "before you pass on the data or a model that has learnt it.",
        "https://raw.githubusercontent.com/swaggy66/M-ABSA/cb3121a91b23bde670762f1d7a57d3f5f0c6bbbb/data",
        {  # without coursera/de/dev.txt, which has malformed lines
            "coursera/en/train.txt": "28722d0a3882923dcceb64efe5a5dc981cf70dc43791fe7b71b91b81e328c66e",
            "coursera/en/dev.txt": "a89af2613f93172022128c79217dbd5ddca7f8c6e00c03675247131161df0d2e",
            "coursera/en/test.txt": "6b2787110b697c2f6afe7f6d85ab027fa9103a9e78609e66f66e0969736c3767",
            "food/en/train.txt": "d979fbaf6a6a6a90804b0974ac317339daa5f5da06f7af0cf8d67de298dd372d",
            "food/en/dev.txt": "a54f012b94dabd5b300ea76e83f8457e64a6642a6b714c44b2781c7900885531",
            "food/en/test.txt": "9c98cd47680ebbafc69163836956066430dccf1427e557c30cb5479ff9c72b3e",
            "laptop/en/train.txt": "13feb3d973886db737d0fd0469657841c504acf7348b76cd6b0ceba0a82d8c3b",
            "laptop/en/dev.txt": "bace3d6c94df50b654410b195b79dc6235bb184984d226110e1fb949d14df9ee",
            "laptop/en/test.txt": "9b80e1a65d46459b8ee34f32058938b18ddfc9c6b5c992cb00c776491b283770",
            "phone/en/train.txt": "b21f34456c08bb82b9e867bdfb9509a99692589b1d598a98fbfbc61f9be18c7f",
            "phone/en/dev.txt": "a2768b0c69cac0d63df72f99a52e22222b0b501cdea24b11df715bf6a1560bd8",
            "phone/en/test.txt": "fafffd4ed55124df056effce8ef5ae4273dc4ef0a230a5e189cb7fa2faecf69e",
            "restaurant/en/train.txt": "2dd70becd32f8c047105963b3899f6538ec7924f1b3247db0bda24d56d7412df",
            "restaurant/en/dev.txt": "96b154cf9a15ec9f99a1f5034a39753a9e0458bee7286e8aaeaecfa5997a7977",
            "restaurant/en/test.txt": "c45467005a981fe05e04fe73465ac664b9630862cf8a703ed342c2dbcb5d5ecf",
            "coursera/de/train.txt": "9e6cb52e6105c7b53d8652b78f28c6de19952c1c85a16bbd038e32f27b4ba381",
            "coursera/de/test.txt": "e1ebd66c0dd80528969a460765f8608e001e3f1f83bf746cabd0948800fde207",
            "food/de/train.txt": "8ef9a76115fc2455a0e3839680c0edde7d5f0ac06285993c16a633f9dec100c5",
            "food/de/dev.txt": "6ca87ccd7b23324c5ffb48645a1207e7c1deeb5260ecb59934481baf5117e285",
            "food/de/test.txt": "c68f62a7e4620875507ade0a3c6097b4ef01e4cc5b524c72dfad2948edca2f9f",
            "laptop/de/train.txt": "7ac7aa8f508133e528e5d59b938f29a85227144d3b862769410bb33fe9481ad0",
            "laptop/de/dev.txt": "f15eee3c82b51cc71a660a3a28ee06836672976a0b546691612c1d2744225c49",
            "laptop/de/test.txt": "93e29352dba14b33eec751240b0ced41dd937c598b3b260bf5f3b65451570a29",
            "phone/de/train.txt": "d727a459bb995501aa31839339e196e31945950a9eebcb2fbdf2611ddee6dc4b",
            "phone/de/dev.txt": "e937dd490fa85808ac53e115a452c658608f64d56ce4cb9e3950bf2643622a44",
            "phone/de/test.txt": "eb802c267e67818730d57d47281dd9cfa30f38a06a25a06f2b9f28157aaa021e",
            "restaurant/de/train.txt": "6fdc9b993d688e641765cec067fff4053df02441a62641e35d5fda5556b01120",
            "restaurant/de/dev.txt": "b7a99ea8fb503aaab0e8d514301dc011d2762dca4cfd5c75ac7479a2c9fede49",
            "restaurant/de/test.txt": "2a766a5767d5874f666899b0794cf0667a1bd34bbd2e026b2ca5b2a0cb1a323a",
        },
    ),
}
M_ABSA_LANGUAGES = ("en", "de")


def data_set_named(name: str, language: str | None) -> DataSet:
    if name not in DATA_SETS:
        raise InputError(f"there is no data set {brief(name)}. Write one of {', '.join(DATA_SETS)}.")
    data_set = DATA_SETS[name]
    if name != "m-absa":
        if language:
            raise InputError(f"--language: {name} comes in one language. Leave it out.")
        return data_set
    language = (language or "en").lower()
    if language not in M_ABSA_LANGUAGES:
        raise InputError(
            f"--language {brief(language)}: hashes are known for {' and '.join(M_ABSA_LANGUAGES)} only. For another, "
            "download data/DOMAIN/LANGUAGE from github.com/swaggy66/M-ABSA, and give those folders to `pretrain`."
        )
    return replace(data_set, files={path: sha256 for path, sha256 in data_set.files.items() if f"/{language}/" in path})


def terms_of(hashes: Collection[str]) -> str | None:
    """The terms of the data sets that files with these hashes belong to."""
    terms = [data_set.terms for data_set in DATA_SETS.values() if not set(hashes).isdisjoint(data_set.files.values())]
    return " ".join(terms) or None
