"""What people call the inputs. Word order, case, spacing and `FILLERS` make no difference."""

FILLERS = {"at", "of", "the", "s", "on", "by", "value", "result", "measurement"}

# Words that stand for one another anywhere in a name.
WORDS = {
    "abdominal": "abdomen abdo abd abdom",
    "baby": "babys newborn neonatal neonate infant child",
    "blood": "sample sampling serum specimen collection venepuncture phlebotomy",
    "circumference": "circ circum",
    "date": "dt",
    "delivery": "del deliv delivered",
    "diameter": "diam",
    "estimated": "est expected",
    "femur": "femoral fem",
    "fetal": "foetal",
    "fetus": "foetus",
    "fetuses": "foetuses",
    "ga": "gestation gestational gest ega pog",
    "humerus": "humeral",
    "length": "len",
    "maternal": "mother mothers mum mat",
    "number": "no num nr n",
    "previous": "prev past hx",
    "scan": "ultrasound us usg uss exam examination sonogram",
    "weight": "wt wgt",
}

_SYNONYMS = {
    "ga": "gestational age, gestation, gest age, menstrual age",
    "bpd": "biparietal diameter, bi parietal diameter",
    "ofd": "occipitofrontal diameter, occipito frontal diameter",
    "hc": "head circumference, hcirc",
    "ac": "abdominal circumference",
    "fl": "femur length, femur, femur diaphysis length",
    "hl": "humerus length, humerus",
    "mad": "mean abdominal diameter, abdominal diameter",
    "apad": "anteroposterior abdominal diameter",
    "tad": "transverse abdominal diameter",
    "ttd": "transverse trunk diameter",
    "fta": "fetal trunk area",
    "crl": "crown rump length",
    "nt": "nuchal translucency, nuchal translucency thickness, nt thickness",
    "efw": "estimated fetal weight, estimated weight, fetal weight",
    "ua_pi": "umbilical artery pi, umbilical pi, umbilical artery pulsatility index, umb pi",
    "ua_ri": "umbilical artery ri, umbilical ri, umbilical artery resistance index",
    "ua_sd": "ua s d, umbilical artery sd, umbilical artery s d ratio, ua s d ratio",
    "ua_edf": "edf, end diastolic flow, umbilical artery edf, ua end diastolic flow, "
    "umbilical artery end diastolic flow",
    "mca_pi": "middle cerebral artery pi, middle cerebral artery pulsatility index",
    "cpr": "cerebroplacental ratio, cerebro placental ratio",
    "uta_pi": "uterine artery pi, uterine pi, mean uterine artery pi, mean uta pi, "
    "uterine artery pulsatility index",
    "crl_blood": "crown rump length at blood, crl at blood sample",
    "ga_blood": "gestational age at blood, ga at blood sample, ga at blood draw",
    "ga_delivery": "gestational age at delivery, gestational age at birth, ga at birth, "
    "delivery ga, birth ga, delivery week, delivery weeks, length of gestation",
    "birth_weight": "bw, bwt, bweight, birthwt, baby weight, baby birthweight, "
    "baby birth weight, actual birth weight, delivery weight",
    "birth_length": "baby length",
    "birth_hc": "birth head circumference, baby head circumference, baby hc",
    "maternal_age": "mom age, matage, mage, age of woman, patient age",
    "egg_age": "egg donor age, donor age, oocyte age, oocyte donor age, age at egg freezing",
    "maternal_weight": "mom weight, body weight, patient weight, booking weight",
    "scan_date": "visit date",
    "blood_date": "blood sample date, blood draw date, date collected, sample collection date",
    "delivery_date": "date delivered, baby dob, baby date of birth, baby birth date",
    "edd": "due date, estimated due date, estimated date of delivery, edc, final edd, agreed edd",
    "lmp": "last menstrual period, lmp date, date of last menstrual period, lnmp",
    "maternal_dob": "maternal date of birth, patient dob, patient date of birth",
    "sex": "gender, fetal sex, fetal gender, baby sex, baby gender, sex at birth, sex of fetus",
    "ethnicity": "ethnic group, ethnic background, ethnic origin, racial origin, race, "
    "maternal ethnicity",
    "smoker": "smoking, smokes, tobacco use, smoking status, maternal smoking, current smoker",
    "ivf": "in vitro fertilisation, in vitro fertilization, ivf pregnancy, ivf conception",
    "nulliparous": "nullipara, nulliparity",
    "parity": "para, maternal parity",
    "analyser": "analyzer",
    "sonographer": "sonologist",
    "visit": "visit number, scan number",
    "n_fetuses": "fetuses, number of fetuses, fetal number, number of babies, fetus count, "
    "plurality",
    "previous_trisomy": "previous t21, previous aneuploidy, prior trisomy, history of trisomy, "
    "previous down syndrome, previous downs, previous affected pregnancy",
    "nasal_bone": "nasal bones, nb",
    "tricuspid_regurgitation": "tricuspid regurg, tr",
    "reversed_a_wave": "dv reversed a wave, ductus venosus reversed a wave",
    "fetal_heart_rate": "fhr",
    "pappa": "papp a",
    "free_bhcg": "free beta hcg, free b hcg, fbhcg, f beta hcg",
    "hcg": "total hcg",
    "afp": "alpha fetoprotein, msafp",
    "ue3": "unconjugated estriol, unconjugated oestriol",
    "inhibin_a": "",
    "plgf": "placental growth factor",
    "hb_ratio": "haemoglobin ratio, hemoglobin ratio",
    # No step reads these by default. They are known so that they are no near miss of another.
    "maternal_height": "",
    "maternal_bmi": "",
    "maternal_age_delivery": "",
    "paternal_age": "",
    "delivery_mode": "delivery method, delivery type",
}
SYNONYMS = {
    measure: [measure.replace("_", " "), *filter(None, others.split(", "))]
    for measure, others in _SYNONYMS.items()
}

# Names that bear on an input without saying how they are coded. They are only ever near misses.
RELATED = {
    "ga_delivery": ["gad", "final ga", "age at delivery"],
    "maternal_age": ["ma", "age at test", "age at scan", "age at booking"],
    "ethnicity": ["ancestry"],
    "ivf": ["conception", "icsi", "art"],
    "analyser": ["platform", "instrument", "assay"],
    "n_fetuses": ["order of pregnancy", "pregnancy type", "gestation type", "number of fetus"],
}
# Parts of words that hint at an input, wherever they stand in a name. Only the values can tell.
STEMS = {
    "ga_delivery": [" ga ", "gest", "week", "wks", "duration", "term", "born", "deliv"],
    "bpd": ["pariet"],
    "hc": ["head", "cephal"],
    "ac": ["abdo"],
    "fl": ["femur", "femor"],
    "crl": ["crown", "rump"],
    "nt": ["nuchal", "transluc"],
    "egg_age": ["donor", "oocyte", "egg", "ovum", "retriev", "freezing", "vitrif", "harvest"],
    "sex": ["gender"],
    "smoker": ["smok", "cigar", "tobacco"],
    "ethnicity": ["ethn"],
    "n_fetuses": [
        *(" fet ", "nfet", "multipl", "twin", "triplet", "singleton", "chorionicity"),
        *(" embryos ", " sacs "),
    ],
    "previous_trisomy": [
        *("trisom", "tri21", "t21", "t18", "t13", "down", " ds ", "edward", "patau"),
        *("aneuploid", "chromosom", "affected"),
    ],
    "nasal_bone": ["nasal", "nose ", " nb"],
    "tricuspid_regurgitation": ["tricusp", "regurg", " tv "],
    "reversed_a_wave": ["ductus", "venosus", " dv "],
}
# A name that resembles these inputs also has one of these parts. Plain "T21" is today's outcome.
NEEDED_STEMS = {"previous_trisomy": ["prev", "prior", "hist", "hx", " h o ", "earlier", "recur"]}
