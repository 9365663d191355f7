"""The public logs: who collected each, where it is, and what its files must hash to."""

from dataclasses import dataclass

COLLECTION = "Li, Rubinstein and Cohn 2019, github.com/yuan-li/truth-inference-at-scale"
ADDRESS = (
    "https://raw.githubusercontent.com/yuan-li/truth-inference-at-scale/"
    "621789b2d57324d3559dc973b2613d2296d73f55/data"
)


@dataclass(frozen=True)
class PublicLog:
    collected_by: str
    counts: tuple[int, int, int, int, int]
    """Votes, workers, tasks, classes and tasks with gold, as `read` finds them."""
    path: str
    label_sha256: str
    truth_sha256: str


CATALOGUE = {
    "bluebirds": PublicLog(
        "Welinder et al. 2010, MTurk",
        (4_212, 39, 108, 2, 108),
        "SpectralMethodsMeetEM/bluebird",
        "e9362c5b1af0dbace899acf1dd8c597dbdf25350285776bea0cf5255bc7bdfa3",
        "6ee30f25a19156cbb2741a8990ccae3bc1d0b60f17c3d560936d442a630d83e8",
    ),
    "rte": PublicLog(
        "Snow et al. 2008, MTurk",
        (8_000, 164, 800, 2, 800),
        "SpectralMethodsMeetEM/rte",
        "2ad788bb36cf9206c496ffdf5e4dec466a1de420bc0c403404e9d3367024ff66",
        "c30bcc6dcdfd703e6e435c24ac7e2da56d85e687be398c365d2b2656c8e7f3cb",
    ),
    "dogs": PublicLog(
        "Zhou et al. 2012",
        (8_070, 109, 807, 4, 807),
        "SpectralMethodsMeetEM/dog",
        "c240c0efc442e4936b35f28424d66fb04e687c0f29b254af94c26e15a71aa820",
        "b299494a7aba3cf5abcd3b0e002f6e899f3e1f1d864a26703325db355555cb76",
    ),
    "web": PublicLog(
        "Zhou et al. 2012",
        (15_567, 177, 2_665, 5, 2_653),
        "SpectralMethodsMeetEM/web",
        "90b6e66284288079fab48593c61fb7949f964d007fce077b13d21d0b7ab43211",
        "1b215fe642b88107fc07c0f4b9169b70e178f3a65f76926ea1fbeb86fd688c4d",
    ),
    "weather-mturk": PublicLog(
        "Venanzi et al. 2015, MTurk",
        (6_025, 110, 300, 5, 300),
        "active-crowd-toolkit/CF_amt",
        "6b016e49c6a166960f83ec246350ad2fbb34229348e85db84809477f49f15c5a",
        "b6fb9e58d0f026751ad33a57c3dea28389c2b957b77271bb127380f5f0935b8b",
    ),
    "movies-mturk": PublicLog(
        "Venanzi et al. 2015, MTurk",
        (10_000, 143, 500, 2, 500),
        "active-crowd-toolkit/SP_amt",
        "c3ca981b7b64bde4ca2fed9b19bd3123a59e4d9b62a6931b2b61e0d8c8174a56",
        "0ef0eb520fc75972f4a586e1b639983ec204ce4eda363d726ccef4bc4ef42fe0",
    ),
    "weather-crowdflower": PublicLog(
        "CrowdScale 2013 shared task",
        (1_720, 461, 300, 5, 300),
        "active-crowd-toolkit/CF",
        "b0f98ddc9afefffcaf9670f591a3441b1bfc3eab70f8e4c35746310962920f06",
        "8d8f1b773b310fa91e550658ef88baedc4c522ccd395a1ffa9c185327b88080f",
    ),
    "facts": PublicLog(
        "CrowdScale 2013 shared task",
        (214_870, 57, 42_624, 3, 576),
        "crowdscale2013/fact_eval",
        "c8be134ea9adb9fe5984657dcd1894dce89ba93a539a600a62654c801d6e6d3a",
        "5e0ea8af9d225cd4d03e175d279e5ab00958c6f74c3ebf85b068a271a83ad741",
    ),
    "zencrowd-us": PublicLog(
        "Demartini et al. 2012, MTurk",
        (11_039, 74, 2_040, 2, 2_040),
        "active-crowd-toolkit/ZenCrowd_us",
        "0cac72c5ef33ec97f542630aa4131bd674973b0fd0dba857a7d0c20348df51ef",
        "545c2e0c9cd7fb91b9292584bd8bd73cbf1b25d2c48325e379dbf54eee87829e",
    ),
    "zencrowd-all": PublicLog(
        "Demartini et al. 2012, MTurk",
        (19_878, 78, 2_040, 2, 2_040),
        "active-crowd-toolkit/ZenCrowd_all",
        "2ff13aee821c35744ee94e11b5b0fb127ea33689b5fe35f3603caaecc6aaa289",
        "c9369759a8085f7b228277c4c067cfe35a7ceaf3a90ed524c3def878ede3c5c1",
    ),
    "products": PublicLog(
        "Wang et al. 2012, MTurk",
        (24_945, 176, 8_315, 2, 8_315),
        "crowd_truth_inference/d_jn-product",
        "525098daa3d9aa4919160ecef7daaf65a42d2b92c01ffbb5b5ff17b63110b366",
        "cd86cc6574fa1693520085eb4b4919e6676afbdffbf53b708edadeeb0150d2f6",
    ),
    "adult": PublicLog(
        "Ipeirotis et al. 2010, MTurk",
        (89_650, 825, 11_039, 4, 333),
        "crowd_truth_inference/s5_AdultContent",
        "d72988724f7cdd628ce21fa1aaabecc4d03aef21bf59644d9e4033b774ac9a32",
        "1c52c5d528d16e031360d87ce384a80611bf23dedd5c7cfddf2c8ffc058772cb",
    ),
}
