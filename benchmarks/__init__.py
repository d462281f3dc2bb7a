"""Our speed, memory, size and quality, each beside a peer's from the same run. See docs/benchmarks.md.

A part is a module named in `PARTS`, with `run(bench: Bench) -> Findings`.
"""

import os

PARTS = {
    "frame": "a frame and a JPEG to the top 10 of 10,000, against the peers",
    "kernels": "look-up encoding and region ranking, against BLAS",
    "ranking": "1,000 to 1,000,000 signatures, against FAISS and a plain read",
    "backends": "each method from msgpack and from ONNX",
    "locating": "the keypoints method on 1,000 and 10,000 entries, against ORB and MobileNet",
    "interfaces": "teaching and answering for every job, by the command, Python, HTTP and C",
    "startup": "cold start and peak memory",
    "duplicates": "the time and memory of duplicates on 5,000 and 50,000 photos",
    "building": "the time and memory of build",
    "archive": "build on 100,000 photos, on threads and on a Dask cluster",
    "teaching": "the bytes written and the memory for a change to 5,000 taught entries",
    "camera": "the camera loop, against bare reading and searching",
    "objects": "a frame with three objects, named, against MOG2",
    "clips": "the boxes of the objects in real clips, against MOG2",
    "segmenter": "the score of the segmenter on real and simulated scenes, with each rule turned off",
    "counting": "the crossings of a line in real clips, at three frame rates",
    "tracking": "the miscounts with each rule of the tracker turned off, and its time",
    "history": "the size of a year of counts, and the time to chart it",
    "outlines": "what size, outline and colour add to appearance, on generated and real parts",
    "clumps": "how often things that touch are named as one thing",
    "endurance": "the camera loop's memory over 100,000 frames",
    "page": "serve's memory with a viewer over 100,000 frames, and the lag of its view",
    "size": "installed size, and the gallery's",
    "unknown": "false accepts and misses at the default least confidence, and the fixed camera",
    "fewshot": "a few photos a label through add, with constants chosen on the other sets",
    "adding": "one add as the gallery grows, against MobileNet with ridge regression",
    "backbone": "five photos a label with --backbone, against MobileNet with ridge regression",
    "routes": "following a walk by day and by night, at several speeds",
    "quality": "mAP and top-1 on the four sets, for us and the peers",
    "cases": "the signature on few photos or none, on grey pictures and on poor copies",
    "covers": "the keypoints method on book covers, objects and places",
    "reprints": "the keypoints method on printings of a card that differ in a line",
    "zones": "parking bays, meter digits and a gate as zones, and their speed against MobileNet",
    "inspection": "good and bad parts of six kinds, against PaDiM on MobileNet",
    "kinds": "whether inspection on a belt passes another kind of part",
    "inspecting": "the time to inspect a frame and to learn, against PaDiM's network",
    "feedback": "one round of --like and --unlike on Wang",
    "detection": "the detector's F1 and names on marked pictures, its confidence, and what each part is worth",
    "detecting": "the detector's time to answer and to learn, against MobileNet's cells",
    "copies": "the copies that duplicates finds, and its false groups",
}

UNTIMED = {
    "segmenter",
    "counting",
    "tracking",
    "outlines",
    "clumps",
    "fewshot",
    "backbone",
    "routes",
    "clips",
    "teaching",
    "endurance",
    "size",
    "unknown",
    "quality",
    "cases",
    "copies",
    "covers",
    "detection",
    "inspection",
    "kinds",
    "reprints",
    "feedback",
}
"""The parts that give the same figures on a busy machine."""

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

# Before numpy, FAISS or OpenCV is imported, since they size their thread pools then.
os.environ.update(ONE_THREAD)
