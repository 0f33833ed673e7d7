# Clinical synonyms, abbreviations and the members of drug classes, which MeSH lacks or keeps under other headings.
# This file is model-written, and no librarian has checked it. The headings are NLM's.
#
#   synonym, synonym, ABBREVIATION: Heading; Another Heading > member, member
#
# Plurals and the other spelling are added by rule. An abbreviation of two letters, or one that spells a word, is
# understood in a question but is not searched. One that several entries have is searched in all of their senses.

age:
  child, pediatric, schoolchild, boy, girl: Child; Infant; Adolescent > infant, toddler, adolescent
  adolescent, adolescence, teenager, teen, youth, young people, young person: Adolescent
  infant, infancy, baby: Infant > newborn, neonate, neonatal
  toddler, preschool, preschool child, young child: Child, Preschool > child
  adult: Adult
  young adult: Young Adult
  elderly, older adult, older people, older person, older patient, older women, older men, old age, geriatric, senior: Aged
  woman, female: Women; Female
  man, male: Men; Male
  premenopausal, premenopause, pre-menopausal: Premenopause
  postmenopausal, postmenopause, post-menopausal, menopausal, menopause: Menopause
  perimenopausal, perimenopause, menopausal transition: Perimenopause
  inpatient, hospitalized, hospital patient: Inpatients; Hospitalization
  outpatient, ambulatory: Outpatients; Ambulatory Care

life stage:
  newborn, neonate, neonatal, newborn infant, newborn baby: Infant, Newborn > infant
  pregnancy, pregnant, pregnant woman, antenatal, prenatal, gestation, maternal: Pregnancy; Pregnant Women
  preterm infant, preterm, premature infant, premature baby, premature neonate, prematurity: Infant, Premature; Infant, Low Birth Weight > low birth weight
  low birth weight, low birth weight infant, low birthweight, LBW, VLBW: Infant, Low Birth Weight
  labor, childbirth, intrapartum, parturient, obstetric: Labor, Obstetric; Delivery, Obstetric
  postpartum, post-partum, postnatal, puerperium, puerperal: Postpartum Period
  breastfeeding, breast feeding, breastfed, lactating, lactation: Breast Feeding; Lactation
  critically ill, critical illness, critical care, intensive care, intensive care unit, ICU: Critical Illness; Critical Care; Intensive Care Units

people:
  carer, caregiver, care giver, caregiving, family carer, family caregiver, informal carer, informal caregiver: Caregivers
  smoker, smoking, tobacco, cigarette, tobacco user: Smoking; Smokers; Tobacco Use Disorder
  health professional, healthcare professional, health care professional, health worker, healthcare worker, health care worker, healthcare provider, health personnel, clinician: Health Personnel > nurse, physician, doctor
  doctor, physician: Physicians > general practitioner
  general practitioner, family physician, family doctor, GP: General Practitioners; Physicians, Family
  nurse, nursing staff: Nurses; Nursing Staff
  parent, parental: Parents > mother, father
  men who have sex with men, MSM, gay men: Homosexuality, Male; Sexual and Gender Minorities
  people who inject drugs, injecting drug user, injection drug user, intravenous drug user, PWID, IDU: Substance Abuse, Intravenous
  nursing home, care home, residential care, long-term care, aged care: Nursing Homes; Homes for the Aged; Long-Term Care
  refugee, asylum seeker: Refugees
  homeless, homelessness: Ill-Housed Persons
  athlete, sportspeople: Athletes

condition:
  cancer, neoplasm, tumor, carcinoma, malignancy, oncology: Neoplasms > leukemia, lymphoma, myeloma
  breast cancer, breast carcinoma, breast neoplasm, breast tumor: Breast Neoplasms
  lung cancer, lung carcinoma, lung neoplasm: Lung Neoplasms > NSCLC, SCLC
  non-small cell lung cancer, non-small cell lung carcinoma, NSCLC: Carcinoma, Non-Small-Cell Lung
  colorectal cancer, colorectal carcinoma, bowel cancer, CRC: Colorectal Neoplasms > colon cancer, rectal cancer
  prostate cancer, prostatic cancer, prostate carcinoma: Prostatic Neoplasms
  ovarian cancer, ovarian carcinoma: Ovarian Neoplasms
  cervical cancer, cervix cancer, cervical carcinoma: Uterine Cervical Neoplasms
  gastric cancer, stomach cancer, gastric carcinoma: Stomach Neoplasms
  pancreatic cancer, pancreatic adenocarcinoma, pancreatic carcinoma: Pancreatic Neoplasms
  esophageal cancer, esophageal carcinoma: Esophageal Neoplasms
  bladder cancer, bladder carcinoma, urothelial carcinoma: Urinary Bladder Neoplasms
  endometrial cancer, endometrial carcinoma: Endometrial Neoplasms
  head and neck cancer, head and neck squamous cell carcinoma, HNSCC: Head and Neck Neoplasms
  hepatocellular carcinoma, liver cancer, HCC: Carcinoma, Hepatocellular
  renal cell carcinoma, renal cancer, kidney cancer, RCC: Carcinoma, Renal Cell
  metastasis, metastatic disease: Neoplasm Metastasis
  acute lymphoblastic leukemia, acute lymphocytic leukemia, lymphoblastic leukemia, ALL: Precursor Cell Lymphoblastic Leukemia-Lymphoma > B-ALL, T-ALL, childhood ALL
  acute myeloid leukemia, acute myelogenous leukemia, AML: Leukemia, Myeloid, Acute
  chronic lymphocytic leukemia, CLL: Leukemia, Lymphocytic, Chronic, B-Cell
  chronic myeloid leukemia, chronic myelogenous leukemia, CML: Leukemia, Myelogenous, Chronic, BCR-ABL Positive
  diffuse large B-cell lymphoma, DLBCL: Lymphoma, Large B-Cell, Diffuse
  multiple myeloma, myeloma: Multiple Myeloma
  cardiovascular disease, cardiovascular event, CVD: Cardiovascular Diseases > coronary, myocardial infarction, stroke
  myocardial infarction, heart attack, acute myocardial infarction, AMI, MI: Myocardial Infarction > STEMI, NSTEMI
  ST elevation myocardial infarction, ST segment elevation myocardial infarction, STEMI: ST Elevation Myocardial Infarction
  acute coronary syndrome, ACS: Acute Coronary Syndrome > unstable angina, myocardial infarction
  coronary heart disease, coronary artery disease, coronary disease, ischemic heart disease, CHD, CAD: Coronary Disease; Myocardial Ischemia > myocardial infarction, angina
  heart failure, cardiac failure, CHF, HF: Heart Failure > HFrEF, HFpEF, ventricular dysfunction
  heart failure with preserved ejection fraction, diastolic heart failure, preserved ejection fraction, HFpEF: Heart Failure, Diastolic
  heart failure with reduced ejection fraction, systolic heart failure, reduced ejection fraction, HFrEF: Heart Failure, Systolic
  atrial fibrillation, AF: Atrial Fibrillation
  cardiac arrest, heart arrest, cardiopulmonary arrest: Heart Arrest > OHCA
  out-of-hospital cardiac arrest, OHCA: Out-of-Hospital Cardiac Arrest
  aortic stenosis, aortic valve stenosis, AS: Aortic Valve Stenosis
  atrial septal defect, ASD: Heart Septal Defects, Atrial
  congenital heart disease, congenital heart defect, CHD: Heart Defects, Congenital
  necrotizing enterocolitis, NEC: Enterocolitis, Necrotizing
  respiratory distress syndrome, RDS: Respiratory Distress Syndrome, Newborn; Respiratory Distress Syndrome
  respiratory depression: Respiratory Insufficiency
  septic arthritis, infectious arthritis: Arthritis, Infectious
  adhesive capsulitis, frozen shoulder: Bursitis
  childhood trauma, adverse childhood experience, childhood adversity: Adverse Childhood Experiences
  hypertension, hypertensive, high blood pressure, elevated blood pressure, raised blood pressure: Hypertension
  hyperlipidemia, dyslipidemia, hypercholesterolemia, high cholesterol: Dyslipidemias
  peripheral arterial disease, peripheral artery disease, peripheral vascular disease, PAD: Peripheral Arterial Disease > claudication
  venous thromboembolism, VTE: Venous Thromboembolism; Venous Thrombosis; Pulmonary Embolism > deep vein thrombosis, deep venous thrombosis, pulmonary embolism, DVT
  deep vein thrombosis, deep venous thrombosis, DVT: Venous Thrombosis
  pulmonary embolism, PE: Pulmonary Embolism
  abdominal aortic aneurysm, AAA: Aortic Aneurysm, Abdominal
  stroke, poststroke, cerebrovascular accident, CVA: Stroke > cerebral infarction, intracerebral hemorrhage
  transient ischemic attack, TIA: Ischemic Attack, Transient
  diabetes, diabetic, diabetes mellitus, DM: Diabetes Mellitus > NIDDM, IDDM, T2DM, T1DM
  type 2 diabetes, type 2 diabetes mellitus, type II diabetes, diabetes type 2, non-insulin-dependent diabetes, T2DM, T2D, NIDDM: Diabetes Mellitus, Type 2
  type 1 diabetes, type 1 diabetes mellitus, type I diabetes, diabetes type 1, T1DM, T1D, IDDM: Diabetes Mellitus, Type 1
  gestational diabetes, gestational diabetes mellitus, GDM: Diabetes, Gestational
  prediabetes, pre-diabetes, prediabetic, impaired glucose tolerance, impaired fasting glucose: Prediabetic State; Glucose Intolerance
  obesity, obese: Obesity > overweight
  overweight: Overweight > obesity, obese
  malnutrition, malnourished, undernutrition: Malnutrition
  polycystic ovary syndrome, polycystic ovarian syndrome, PCOS: Polycystic Ovary Syndrome
  chronic kidney disease, chronic renal disease, chronic renal failure, chronic kidney failure, chronic renal insufficiency, CKD: Renal Insufficiency, Chronic > end-stage renal disease, ESRD, hemodialysis
  end-stage renal disease, end-stage kidney disease, ESRD, ESKD: Kidney Failure, Chronic > dialysis, hemodialysis
  acute kidney injury, acute renal failure, acute kidney failure, AKI: Acute Kidney Injury
  diabetic nephropathy, diabetic kidney disease, diabetic renal disease: Diabetic Nephropathies
  urinary tract infection, UTI: Urinary Tract Infections > cystitis, pyelonephritis, bacteriuria
  urinary incontinence, incontinent: Urinary Incontinence > stress incontinence, urge incontinence
  overactive bladder, detrusor overactivity, OAB: Urinary Bladder, Overactive > urge incontinence
  benign prostatic hyperplasia, benign prostatic hypertrophy, BPH: Prostatic Hyperplasia
  erectile dysfunction, impotence, ED: Erectile Dysfunction
  asthma: Asthma > wheeze, wheezing
  chronic obstructive pulmonary disease, chronic obstructive lung disease, chronic obstructive airway disease, COPD: Pulmonary Disease, Chronic Obstructive > emphysema, chronic bronchitis
  acute respiratory distress syndrome, ARDS: Respiratory Distress Syndrome > acute lung injury
  obstructive sleep apnea, sleep apnea, OSA: Sleep Apnea, Obstructive
  cystic fibrosis, CF: Cystic Fibrosis
  idiopathic pulmonary fibrosis, IPF: Idiopathic Pulmonary Fibrosis
  ventilator-associated pneumonia, VAP: Pneumonia, Ventilator-Associated
  COVID-19, COVID, SARS-CoV-2, coronavirus disease 2019, 2019-nCoV: COVID-19; SARS-CoV-2
  long COVID, post-COVID, post-acute COVID-19 syndrome, PASC: Post-Acute COVID-19 Syndrome
  influenza, flu: Influenza, Human
  respiratory syncytial virus, RSV: Respiratory Syncytial Virus Infections
  HIV, HIV infection, human immunodeficiency virus, acquired immunodeficiency syndrome, AIDS: HIV Infections; HIV
  tuberculosis, TB: Tuberculosis
  hepatitis B, HBV: Hepatitis B
  hepatitis C, HCV: Hepatitis C
  human papillomavirus, papillomavirus, HPV: Papillomavirus Infections
  sexually transmitted infection, sexually transmitted disease, STI, STD: Sexually Transmitted Diseases > chlamydia, gonorrhea, syphilis
  methicillin-resistant Staphylococcus aureus, MRSA: Methicillin-Resistant Staphylococcus aureus
  Clostridium difficile, Clostridioides difficile, C difficile, C diff: Clostridium Infections; Clostridioides difficile
  Helicobacter pylori, H pylori: Helicobacter pylori; Helicobacter Infections
  surgical site infection, wound infection, SSI: Surgical Wound Infection
  sepsis, septic, septicemia: Sepsis
  inflammatory bowel disease, IBD: Inflammatory Bowel Diseases > Crohn, ulcerative colitis
  Crohn disease, Crohn: Crohn Disease
  ulcerative colitis, UC: Colitis, Ulcerative
  irritable bowel syndrome, irritable bowel, IBS: Irritable Bowel Syndrome
  gastroesophageal reflux, gastro-esophageal reflux, gastroesophageal reflux disease, acid reflux, GERD, GORD: Gastroesophageal Reflux > heartburn
  non-alcoholic fatty liver disease, nonalcoholic fatty liver, metabolic dysfunction-associated steatotic liver disease, NAFLD, MASLD: Non-alcoholic Fatty Liver Disease > steatohepatitis, NASH
  cirrhosis, cirrhotic, liver cirrhosis: Liver Cirrhosis
  postoperative nausea and vomiting, postoperative nausea, postoperative vomiting, PONV: Postoperative Nausea and Vomiting
  pain, painful: Pain
  postoperative pain, post-operative pain, postsurgical pain, postoperative analgesia: Pain, Postoperative
  low back pain, lower back pain, back pain, backache, lumbago, LBP: Low Back Pain; Back Pain
  neuropathic pain, nerve pain, neuralgia, painful neuropathy: Neuralgia > diabetic neuropathy
  migraine, migraine headache: Migraine Disorders
  osteoarthritis, osteoarthrosis, degenerative arthritis, OA: Osteoarthritis
  rheumatoid arthritis, RA: Arthritis, Rheumatoid
  juvenile idiopathic arthritis, juvenile rheumatoid arthritis, juvenile arthritis, JIA: Arthritis, Juvenile
  ankylosing spondylitis, axial spondyloarthritis, AS: Spondylitis, Ankylosing
  systemic lupus erythematosus, lupus, SLE: Lupus Erythematosus, Systemic
  osteoporosis, osteoporotic: Osteoporosis > osteopenia, bone loss, low bone density
  anterior cruciate ligament, ACL: Anterior Cruciate Ligament; Anterior Cruciate Ligament Injuries
  fracture: Fractures, Bone
  injury, trauma: Wounds and Injuries
  wound: Wounds and Injuries; Wound Healing > ulcer, burn, laceration
  infection: Infections
  bleeding, hemorrhage, blood loss: Hemorrhage
  fall, falling, faller: Accidental Falls
  frailty, frail: Frailty; Frail Elderly
  pressure ulcer, pressure sore, pressure injury, bedsore, decubitus: Pressure Ulcer
  eczema, atopic dermatitis, atopic eczema, AD: Dermatitis, Atopic; Eczema
  psoriasis, psoriatic: Psoriasis
  acne: Acne Vulgaris
  dental caries, caries, tooth decay: Dental Caries
  age-related macular degeneration, macular degeneration, AMD: Macular Degeneration
  hearing loss, hearing impairment, deafness, deaf: Hearing Loss
  visual impairment, vision impairment, low vision, sight loss, vision loss: Vision Disorders
  dementia, demented: Dementia > Alzheimer
  Alzheimer disease, Alzheimer, AD: Alzheimer Disease
  mild cognitive impairment, MCI: Cognitive Dysfunction
  Parkinson disease, Parkinson: Parkinson Disease
  multiple sclerosis, MS: Multiple Sclerosis
  amyotrophic lateral sclerosis, motor neuron disease, motor neurone disease, ALS, MND: Amyotrophic Lateral Sclerosis; Motor Neuron Disease
  spinal muscular atrophy, SMA: Muscular Atrophy, Spinal
  Duchenne muscular dystrophy, Duchenne, DMD: Muscular Dystrophy, Duchenne
  epilepsy, epileptic, seizure: Epilepsy; Seizures
  traumatic brain injury, head injury, brain injury, TBI: Brain Injuries, Traumatic > concussion
  spinal cord injury, SCI: Spinal Cord Injuries > paraplegia, tetraplegia
  chronic fatigue syndrome, myalgic encephalomyelitis, CFS: Fatigue Syndrome, Chronic
  depression, depressive, depressed: Depressive Disorder; Depression
  major depressive disorder, major depression, MDD: Depressive Disorder, Major
  postpartum depression, postnatal depression: Depression, Postpartum
  anxiety, anxious, anxiety disorder: Anxiety Disorders; Anxiety
  generalized anxiety disorder, generalized anxiety, GAD: Anxiety Disorders
  social phobia, social anxiety, social anxiety disorder: Phobia, Social
  post-traumatic stress disorder, post-traumatic stress, posttraumatic stress, PTSD: Stress Disorders, Post-Traumatic
  obsessive-compulsive disorder, obsessive-compulsive, OCD: Obsessive-Compulsive Disorder
  attention deficit hyperactivity disorder, attention deficit, ADHD: Attention Deficit Disorder with Hyperactivity
  autism, autistic, autism spectrum disorder, ASD: Autism Spectrum Disorder > Asperger
  bipolar disorder, bipolar, manic depression: Bipolar Disorder > mania, manic
  schizophrenia: Schizophrenia > schizoaffective, schizophreniform
  psychosis, psychotic: Psychotic Disorders > schizophrenia
  severe mental illness, serious mental illness, severe mental disorder, chronic mental illness: Mental Disorders > schizophrenia, psychosis, bipolar
  mental illness, mental disorder, mental health, psychiatric: Mental Disorders; Mental Health
  intellectual disability, learning disability, mental retardation: Intellectual Disability
  insomnia, sleeplessness: Sleep Initiation and Maintenance Disorders
  self-harm, self-injury, self-injurious: Self-Injurious Behavior
  substance use disorder, substance use, substance abuse, substance misuse, drug abuse, drug dependence, drug addiction: Substance-Related Disorders
  alcohol use disorder, alcohol dependence, alcohol dependent, alcohol abuse, alcoholism, problem drinking: Alcohol-Related Disorders
  opioid use disorder, opioid dependence, opioid dependent, opiate dependence, opioid addiction, opiate addiction, heroin dependence, OUD: Opioid-Related Disorders
  intimate partner violence, domestic violence, domestic abuse, partner abuse, IPV: Intimate Partner Violence; Domestic Violence
  pre-eclampsia, preeclampsia, PE: Pre-Eclampsia
  preterm birth, preterm labor, preterm delivery, premature birth, premature labor: Obstetric Labor, Premature
  postpartum hemorrhage, post-partum hemorrhage, PPH: Postpartum Hemorrhage
  heavy menstrual bleeding, menorrhagia, heavy period: Menorrhagia
  infertility, infertile, subfertility, subfertile: Infertility
  patent ductus arteriosus, PDA: Ductus Arteriosus, Patent
  bronchopulmonary dysplasia: Bronchopulmonary Dysplasia > chronic lung disease
  sickle cell disease, sickle cell: Anemia, Sickle Cell

drug:
  drug therapy, drug treatment, drug, medication, pharmacotherapy, pharmacological, pharmacologic, pharmaceutical: Drug Therapy; drug therapy[sh] > dose, dosage
  antibiotic prophylaxis, prophylactic antibiotic, antimicrobial prophylaxis: Antibiotic Prophylaxis
  antibiotic, antibacterial, antimicrobial: Anti-Bacterial Agents > penicillin, amoxicillin, ampicillin, cephalosporin, cefazolin, ceftriaxone, cefuroxime, azithromycin, clarithromycin, erythromycin, ciprofloxacin, clindamycin, doxycycline, gentamicin, metronidazole, trimethoprim, vancomycin
  antifungal, anti-fungal: Antifungal Agents > amphotericin, caspofungin, clotrimazole, fluconazole, itraconazole, ketoconazole, miconazole, nystatin, terbinafine, voriconazole
  antiviral: Antiviral Agents > acyclovir, aciclovir, ganciclovir, nirmatrelvir, oseltamivir, remdesivir, ribavirin, valacyclovir, zanamivir
  antiretroviral, antiretroviral therapy, anti-retroviral, HAART, ART: Anti-Retroviral Agents; Antiretroviral Therapy, Highly Active > dolutegravir, efavirenz, lamivudine, nevirapine, tenofovir, zidovudine
  pre-exposure prophylaxis, preexposure prophylaxis, PrEP: Pre-Exposure Prophylaxis
  anthelmintic, antihelminthic, deworming: Anthelmintics > albendazole, ivermectin, mebendazole, praziquantel
  antimalarial: Antimalarials > artemether, artesunate, chloroquine, mefloquine, primaquine, quinine
  vaccine, vaccination, immunization: Vaccines; Vaccination
  nonsteroidal anti-inflammatory drug, non-steroidal anti-inflammatory, nonsteroidal anti-inflammatory, nonsteroidal antiinflammatory, NSAID: Anti-Inflammatory Agents, Non-Steroidal > aspirin, celecoxib, diclofenac, etoricoxib, ibuprofen, indomethacin, ketoprofen, ketorolac, mefenamic acid, meloxicam, naproxen, piroxicam
  paracetamol, acetaminophen: Acetaminophen
  aspirin, acetylsalicylic acid: Aspirin
  opioid, opiate, narcotic: Analgesics, Opioid > buprenorphine, codeine, diamorphine, fentanyl, heroin, hydromorphone, meperidine, methadone, morphine, oxycodone, pethidine, remifentanil, sufentanil, tramadol
  analgesic, analgesia, pain relief, pain management, pain control, painkiller: Analgesics; Analgesia; Pain Management
  local anesthetic, local anesthesia: Anesthetics, Local; Anesthesia, Local > bupivacaine, levobupivacaine, lidocaine, lignocaine, ropivacaine
  corticosteroid, steroid, glucocorticoid: Adrenal Cortex Hormones; Glucocorticoids > beclomethasone, betamethasone, budesonide, dexamethasone, fluticasone, hydrocortisone, methylprednisolone, prednisolone, prednisone, triamcinolone
  inhaled corticosteroid, inhaled steroid, inhaled glucocorticoid, ICS: Adrenal Cortex Hormones > beclomethasone, budesonide, ciclesonide, fluticasone, mometasone
  beta agonist, beta2 agonist, beta-2 agonist: Adrenergic beta-Agonists > albuterol, formoterol, salbutamol, salmeterol, terbutaline
  long-acting beta agonist, long-acting beta2 agonist, LABA: Adrenergic beta-2 Receptor Agonists > formoterol, indacaterol, salmeterol, vilanterol
  short-acting beta agonist, short-acting beta2 agonist, SABA: Adrenergic beta-2 Receptor Agonists > albuterol, salbutamol, terbutaline
  anticholinergic, antimuscarinic, muscarinic antagonist: Cholinergic Antagonists > darifenacin, ipratropium, oxybutynin, solifenacin, tiotropium, tolterodine, trospium
  antihistamine, anti-histamine, histamine antagonist: Histamine Antagonists > cetirizine, chlorpheniramine, desloratadine, diphenhydramine, fexofenadine, loratadine, terfenadine
  bronchodilator: Bronchodilator Agents > albuterol, aminophylline, formoterol, ipratropium, salbutamol, salmeterol, terbutaline, theophylline, tiotropium, beta agonist
  leukotriene antagonist, leukotriene receptor antagonist, antileukotriene: Leukotriene Antagonists > montelukast, pranlukast, zafirlukast
  prokinetic: Gastrointestinal Agents > cisapride, domperidone, erythromycin, metoclopramide, prucalopride
  antispasmodic, spasmolytic: Parasympatholytics > dicyclomine, hyoscine, mebeverine, otilonium, peppermint oil
  muscle relaxant: Muscle Relaxants, Central > baclofen, carisoprodol, cyclobenzaprine, dantrolene, tizanidine
  tocolytic, tocolysis: Tocolytic Agents > atosiban, nifedipine, ritodrine, terbutaline
  uterotonic, oxytocic: Oxytocics > carbetocin, ergometrine, misoprostol, oxytocin
  vasopressor, vasoconstrictor: Vasoconstrictor Agents > dopamine, ephedrine, noradrenaline, norepinephrine, phenylephrine, terlipressin, vasopressin
  vasodilator: Vasodilator Agents > hydralazine, isosorbide, nitroglycerin, nitroprusside, sildenafil
  lipid-lowering, cholesterol-lowering, hypolipidemic: Hypolipidemic Agents > atorvastatin, ezetimibe, fibrate, lovastatin, pravastatin, rosuvastatin, simvastatin, statin
  phosphodiesterase-5 inhibitor, PDE5 inhibitor: Phosphodiesterase 5 Inhibitors > sildenafil, tadalafil, vardenafil
  alpha blocker, alpha-adrenergic antagonist: Adrenergic alpha-Antagonists > alfuzosin, doxazosin, prazosin, tamsulosin, terazosin
  COX-2 inhibitor, cyclooxygenase-2 inhibitor, coxib: Cyclooxygenase 2 Inhibitors > celecoxib, etoricoxib, parecoxib, rofecoxib, valdecoxib
  disease-modifying antirheumatic drug, DMARD: Antirheumatic Agents > hydroxychloroquine, leflunomide, methotrexate, sulfasalazine
  mood stabilizer: Antimanic Agents > carbamazepine, lamotrigine, lithium, valproate
  opioid antagonist: Narcotic Antagonists > alvimopan, methylnaltrexone, nalmefene, naloxone, naltrexone
  opioid substitution, opioid agonist therapy, opioid maintenance, substitution treatment: Opiate Substitution Treatment > buprenorphine, methadone
  antioxidant: Antioxidants > ascorbic acid, beta carotene, selenium, tocopherol, vitamin C, vitamin E
  antiseptic: Anti-Infective Agents, Local > chlorhexidine, povidone, triclosan
  mucolytic: Expectorants > acetylcysteine, ambroxol, carbocisteine, erdosteine
  antiemetic, anti-emetic: Antiemetics > aprepitant, droperidol, granisetron, metoclopramide, ondansetron
  proton pump inhibitor, PPI: Proton Pump Inhibitors > esomeprazole, lansoprazole, omeprazole, pantoprazole, rabeprazole
  H2 receptor antagonist, H2 antagonist, H2 blocker: Histamine H2 Antagonists > cimetidine, famotidine, ranitidine
  laxative: Laxatives > bisacodyl, lactulose, macrogol, polyethylene glycol, senna
  5-aminosalicylic acid, aminosalicylate, mesalazine, mesalamine, 5-ASA: Mesalamine > balsalazide, olsalazine, sulfasalazine
  antihypertensive, anti-hypertensive, blood pressure lowering: Antihypertensive Agents > ACE inhibitor, angiotensin, beta blocker, calcium channel blocker, calcium antagonist, diuretic
  angiotensin-converting enzyme inhibitor, ACE inhibitor, ACEI: Angiotensin-Converting Enzyme Inhibitors > benazepril, captopril, cilazapril, enalapril, fosinopril, lisinopril, perindopril, quinapril, ramipril, trandolapril
  angiotensin receptor blocker, angiotensin II receptor blocker, angiotensin receptor antagonist, angiotensin II receptor antagonist, ARB: Angiotensin Receptor Antagonists > candesartan, irbesartan, losartan, olmesartan, telmisartan, valsartan
  beta blocker, beta-adrenergic blocker, beta-adrenoceptor antagonist, beta blockade: Adrenergic beta-Antagonists > atenolol, bisoprolol, carvedilol, labetalol, metoprolol, nebivolol, propranolol, timolol
  calcium channel blocker, calcium antagonist, calcium channel antagonist: Calcium Channel Blockers > amlodipine, diltiazem, felodipine, isradipine, nicardipine, nifedipine, nimodipine, nitrendipine, verapamil
  diuretic: Diuretics > chlorthalidone, furosemide, hydrochlorothiazide, indapamide, spironolactone, thiazide
  statin, HMG-CoA reductase inhibitor: Hydroxymethylglutaryl-CoA Reductase Inhibitors > atorvastatin, fluvastatin, lovastatin, pitavastatin, pravastatin, rosuvastatin, simvastatin
  fibrate: Fibric Acids > bezafibrate, clofibrate, fenofibrate, gemfibrozil
  PCSK9 inhibitor: PCSK9 Inhibitors > alirocumab, evolocumab, inclisiran
  antiarrhythmic, anti-arrhythmic: Anti-Arrhythmia Agents > amiodarone, dronedarone, flecainide, propafenone, quinidine, sotalol
  antiplatelet, anti-platelet, platelet aggregation inhibitor: Platelet Aggregation Inhibitors > aspirin, clopidogrel, dipyridamole, prasugrel, ticagrelor, ticlopidine
  anticoagulant, anticoagulation: Anticoagulants > apixaban, dabigatran, edoxaban, enoxaparin, heparin, rivaroxaban, warfarin
  direct oral anticoagulant, novel oral anticoagulant, non-vitamin K antagonist, DOAC, NOAC: Factor Xa Inhibitors; Dabigatran > apixaban, dabigatran, edoxaban, rivaroxaban
  low molecular weight heparin, LMWH: Heparin, Low-Molecular-Weight > dalteparin, enoxaparin, nadroparin, tinzaparin
  thrombolysis, thrombolytic, fibrinolytic: Thrombolytic Therapy; Fibrinolytic Agents > alteplase, plasminogen activator, streptokinase, tenecteplase, urokinase
  antifibrinolytic, anti-fibrinolytic: Antifibrinolytic Agents > aminocaproic acid, aprotinin, tranexamic acid
  erythropoietin, erythropoiesis-stimulating agent, epoetin, EPO: Erythropoietin > darbepoetin
  hypoglycemic agent, antidiabetic, glucose-lowering: Hypoglycemic Agents > acarbose, metformin, pioglitazone, sulfonylurea
  GLP-1 receptor agonist, GLP-1 agonist, glucagon-like peptide-1 receptor agonist, GLP-1 RA, GLP-1: Glucagon-Like Peptide 1; Glucagon-Like Peptide-1 Receptor > dulaglutide, exenatide, liraglutide, lixisenatide, semaglutide
  SGLT2 inhibitor, SGLT-2 inhibitor, sodium-glucose cotransporter 2 inhibitor, gliflozin: Sodium-Glucose Transporter 2 Inhibitors > canagliflozin, dapagliflozin, empagliflozin, ertugliflozin
  DPP-4 inhibitor, dipeptidyl peptidase-4 inhibitor, gliptin: Dipeptidyl-Peptidase IV Inhibitors > alogliptin, linagliptin, saxagliptin, sitagliptin, vildagliptin
  sulfonylurea: Sulfonylurea Compounds > glibenclamide, gliclazide, glimepiride, glipizide, glyburide
  thiazolidinedione, glitazone: Thiazolidinediones > pioglitazone, rosiglitazone
  alpha-glucosidase inhibitor: Glycoside Hydrolase Inhibitors > acarbose, miglitol, voglibose
  loop diuretic: Sodium Potassium Chloride Symporter Inhibitors > bumetanide, furosemide, torasemide, torsemide
  alpha-2 agonist, alpha-2 adrenergic agonist: Adrenergic alpha-2 Receptor Agonists > clonidine, dexmedetomidine, guanfacine
  granulocyte colony-stimulating factor, G-CSF: Granulocyte Colony-Stimulating Factor > filgrastim, lenograstim, pegfilgrastim
  insulin analog, insulin analogue: Insulins > aspart, degludec, detemir, glargine, glulisine, lispro
  bisphosphonate, diphosphonate: Diphosphonates > alendronate, clodronate, etidronate, ibandronate, pamidronate, risedronate, zoledronate, zoledronic acid
  hormone replacement therapy, hormone replacement, estrogen replacement, HRT: Hormone Replacement Therapy > estrogen, estradiol
  hormone therapy, hormonal therapy, endocrine therapy: Hormone Replacement Therapy; Antineoplastic Agents, Hormonal > hormone replacement, HRT, androgen deprivation
  oral contraceptive, contraceptive pill, combined oral contraceptive: Contraceptives, Oral
  gonadotropin-releasing hormone, GnRH, LHRH: Gonadotropin-Releasing Hormone > buserelin, goserelin, leuprolide, nafarelin, triptorelin
  progestogen, progestin, progestagen: Progestins > levonorgestrel, medroxyprogesterone, norethisterone, progesterone
  antidepressant: Antidepressive Agents > amitriptyline, bupropion, citalopram, duloxetine, escitalopram, fluoxetine, imipramine, mirtazapine, nortriptyline, paroxetine, sertraline, venlafaxine, SSRI
  selective serotonin reuptake inhibitor, serotonin reuptake inhibitor, SSRI: Selective Serotonin Reuptake Inhibitors > citalopram, escitalopram, fluoxetine, fluvoxamine, paroxetine, sertraline
  serotonin-norepinephrine reuptake inhibitor, serotonin and noradrenaline reuptake inhibitor, SNRI: Serotonin and Noradrenaline Reuptake Inhibitors > desvenlafaxine, duloxetine, milnacipran, venlafaxine
  monoamine oxidase inhibitor, MAOI: Monoamine Oxidase Inhibitors > moclobemide, phenelzine, rasagiline, selegiline, tranylcypromine
  antipsychotic, neuroleptic: Antipsychotic Agents > amisulpride, aripiprazole, chlorpromazine, clozapine, haloperidol, olanzapine, quetiapine, risperidone, ziprasidone
  atypical antipsychotic, second-generation antipsychotic, new generation antipsychotic: Antipsychotic Agents > amisulpride, aripiprazole, clozapine, lurasidone, olanzapine, paliperidone, quetiapine, risperidone, ziprasidone
  benzodiazepine: Benzodiazepines > alprazolam, chlordiazepoxide, clonazepam, diazepam, lorazepam, midazolam, oxazepam, temazepam
  anticonvulsant, antiepileptic, anti-epileptic, antiseizure: Anticonvulsants > carbamazepine, gabapentin, lamotrigine, levetiracetam, phenytoin, pregabalin, topiramate, valproate
  psychostimulant, stimulant: Central Nervous System Stimulants > amphetamine, dexamphetamine, dextroamphetamine, lisdexamfetamine, methylphenidate, modafinil
  cholinesterase inhibitor, acetylcholinesterase inhibitor: Cholinesterase Inhibitors > donepezil, galantamine, rivastigmine
  dopamine agonist: Dopamine Agonists > bromocriptine, cabergoline, pergolide, pramipexole, ropinirole, rotigotine
  triptan: Tryptamines > almotriptan, eletriptan, frovatriptan, naratriptan, rizatriptan, sumatriptan, zolmitriptan
  cannabis, cannabinoid, marijuana: Cannabinoids; Cannabis; Medical Marijuana > cannabidiol, dronabinol, nabilone, tetrahydrocannabinol
  nicotine replacement, nicotine replacement therapy, NRT: Tobacco Use Cessation Devices > nicotine patch, nicotine gum
  chemotherapy, antineoplastic, cytotoxic: Antineoplastic Agents; Antineoplastic Combined Chemotherapy Protocols
  taxane, taxoid: Taxoids > cabazitaxel, docetaxel, paclitaxel
  anthracycline: Anthracyclines > daunorubicin, doxorubicin, epirubicin
  aromatase inhibitor: Aromatase Inhibitors > anastrozole, exemestane, letrozole
  immune checkpoint inhibitor, checkpoint inhibitor, checkpoint blockade: Immune Checkpoint Inhibitors > atezolizumab, durvalumab, ipilimumab, nivolumab, pembrolizumab
  anti-vascular endothelial growth factor, anti-VEGF, VEGF inhibitor: Angiogenesis Inhibitors > aflibercept, bevacizumab, pegaptanib, ranibizumab
  TNF inhibitor, tumor necrosis factor inhibitor, anti-TNF, TNF blocker: Tumor Necrosis Factor Inhibitors > adalimumab, certolizumab, etanercept, golimumab, infliximab
  JAK inhibitor, Janus kinase inhibitor: Janus Kinase Inhibitors > baricitinib, ruxolitinib, tofacitinib, upadacitinib
  biologic, biological therapy, biological agent: Biological Products > adalimumab, dupilumab, etanercept, infliximab, rituximab, secukinumab, tocilizumab, ustekinumab
  immunosuppressant, immunosuppressive, immunosuppression: Immunosuppressive Agents > azathioprine, cyclophosphamide, cyclosporine, ciclosporin, methotrexate, mycophenolate, tacrolimus
  intravenous immunoglobulin, intravenous immune globulin, IVIG: Immunoglobulins, Intravenous
  botulinum toxin, botulinum, botox: Botulinum Toxins
  tranexamic acid, tranexamic, TXA: Tranexamic Acid
  inactivated polio vaccine, inactivated poliovirus vaccine, IPV: Poliovirus Vaccine, Inactivated
  epinephrine, adrenaline: Epinephrine
  norepinephrine, noradrenaline: Norepinephrine
  salbutamol, albuterol: Albuterol
  lidocaine, lignocaine: Lidocaine
  colloid: Colloids > albumin, dextran, gelatin, hydroxyethyl starch
  vitamin D: Vitamin D > cholecalciferol, colecalciferol, ergocalciferol, vitamin D3, vitamin D2
  vitamin C, ascorbic acid, ascorbate: Ascorbic Acid
  vitamin E, tocopherol: Vitamin E
  vitamin A, retinol: Vitamin A
  folic acid, folate: Folic Acid
  omega-3, omega-3 fatty acid, n-3 fatty acid, n-3 polyunsaturated, fish oil: Fatty Acids, Omega-3; Fish Oils > eicosapentaenoic, docosahexaenoic
  probiotic: Probiotics > lactobacillus, bifidobacterium, saccharomyces, synbiotic
  herbal, herbal medicine, herbal therapy, herb, phytotherapy, plant extract: Phytotherapy; Plant Preparations

procedure:
  surgery, surgical, operation, operative, postoperative, perioperative: Surgical Procedures, Operative; surgery[sh]
  cardiac surgery, heart surgery, cardiac surgical: Cardiac Surgical Procedures > coronary artery bypass, cardiopulmonary bypass, valve replacement
  coronary artery bypass, coronary artery bypass grafting, coronary bypass, CABG: Coronary Artery Bypass
  percutaneous coronary intervention, coronary angioplasty, PCI, PTCA: Percutaneous Coronary Intervention > coronary stent
  transcatheter aortic valve implantation, transcatheter aortic valve replacement, TAVI, TAVR: Transcatheter Aortic Valve Replacement
  knee replacement, knee arthroplasty, TKA, TKR: Arthroplasty, Replacement, Knee
  hip replacement, hip arthroplasty, THA, THR: Arthroplasty, Replacement, Hip
  bariatric surgery, bariatric, weight loss surgery, metabolic surgery: Bariatric Surgery > gastric bypass, sleeve gastrectomy, gastric banding
  cesarean, cesarean section, cesarean delivery, C-section: Cesarean Section
  laparoscopy, laparoscopic, keyhole surgery: Laparoscopy
  robotic surgery, robotic, robot-assisted, robot: Robotic Surgical Procedures; Robotics
  endoscopy, endoscopic: Endoscopy
  transplantation, transplant: Transplantation
  kidney transplantation, renal transplantation, kidney transplant, renal transplant: Kidney Transplantation
  stem cell transplantation, stem cell transplant, bone marrow transplantation, HSCT: Stem Cell Transplantation; Bone Marrow Transplantation
  fecal microbiota transplantation, fecal microbiota transplant, fecal transplant, FMT: Fecal Microbiota Transplantation
  dialysis: Renal Dialysis > hemodialysis
  hemodialysis: Renal Dialysis
  induction of labor, labor induction, induced labor: Labor, Induced > cervical ripening
  assisted reproduction, assisted reproductive technology, assisted conception, ART: Reproductive Techniques, Assisted > in vitro fertilization, IVF, ICSI
  in vitro fertilization, IVF: Fertilization in Vitro
  intracytoplasmic sperm injection, ICSI: Sperm Injections, Intracytoplasmic
  anesthesia, anesthetic: Anesthesia
  regional anesthesia: Anesthesia, Conduction > epidural, nerve block, spinal anesthesia
  sedation, sedative: Conscious Sedation; Deep Sedation
  epidural, extradural, peridural: Analgesia, Epidural; Anesthesia, Epidural
  mechanical ventilation, ventilated, artificial respiration, ventilator: Respiration, Artificial
  non-invasive ventilation, noninvasive ventilation, NIV, NIPPV: Noninvasive Ventilation
  continuous positive airway pressure, CPAP: Continuous Positive Airway Pressure
  high-flow nasal cannula, high-flow nasal oxygen, high-flow oxygen, HFNC: Oxygen Inhalation Therapy
  extracorporeal membrane oxygenation, extracorporeal life support, ECMO: Extracorporeal Membrane Oxygenation
  hyperbaric oxygen, hyperbaric oxygen therapy, HBOT: Hyperbaric Oxygenation
  cardiopulmonary resuscitation, CPR: Cardiopulmonary Resuscitation
  blood transfusion, transfusion: Blood Transfusion
  platelet-rich plasma, PRP: Platelet-Rich Plasma
  negative pressure wound therapy, vacuum-assisted closure, NPWT: Negative-Pressure Wound Therapy
  radiotherapy, radiation therapy, irradiation: Radiotherapy > chemoradiation, chemoradiotherapy, brachytherapy
  CAR T-cell therapy, CAR T-cell, CAR T, chimeric antigen receptor: Receptors, Chimeric Antigen; Immunotherapy, Adoptive > tisagenlecleucel, axicabtagene, brexucabtagene
  magnetic resonance imaging, magnetic resonance, MRI: Magnetic Resonance Imaging
  computed tomography, CT scan, CT: Tomography, X-Ray Computed
  positron emission tomography, PET: Positron-Emission Tomography
  ultrasound, ultrasonography, sonography: Ultrasonography
  electrocardiogram, electrocardiography, ECG, EKG: Electrocardiography
  continuous glucose monitoring, continuous glucose monitor, CGM: Continuous Glucose Monitoring; Blood Glucose Self-Monitoring
  glycemic control, glucose control: Glycemic Control
  screening: Mass Screening
  transcranial magnetic stimulation, TMS, rTMS: Transcranial Magnetic Stimulation
  transcranial direct current stimulation, tDCS: Transcranial Direct Current Stimulation
  transcutaneous electrical nerve stimulation, TENS: Transcutaneous Electric Nerve Stimulation
  deep brain stimulation, DBS: Deep Brain Stimulation
  electroconvulsive therapy, electroconvulsive, ECT: Electroconvulsive Therapy
  acupuncture, acupoint, electroacupuncture: Acupuncture Therapy
  exercise, physical activity, physical training, exercise therapy, exercise training: Exercise; Exercise Therapy > aerobic training, resistance training, strength training, walking
  resistance training, strength training, resistance exercise, weight training: Resistance Training
  high-intensity interval training, interval training, HIIT: High-Intensity Interval Training
  pelvic floor muscle training, pelvic floor exercise, pelvic floor muscle exercise, Kegel, PFMT: Pelvic Floor
  physiotherapy, physical therapy: Physical Therapy Modalities
  rehabilitation: Rehabilitation; rehabilitation[sh]
  yoga, yogic: Yoga
  tai chi, tai ji, taiji: Tai Ji
  psychotherapy, psychological therapy, psychological intervention, psychological treatment, psychological, talking therapy: Psychotherapy > cognitive behavioral, cognitive therapy, behavior therapy, behavioral therapy, counseling, psychoeducation
  psychosocial, psychosocial intervention: Psychosocial Intervention; Social Support > counseling, psychoeducation, peer support
  cognitive behavioral therapy, cognitive behavior therapy, cognitive behavioral, cognitive therapy, CBT: Cognitive Behavioral Therapy
  behavioral intervention, behavior therapy, behavioral therapy, behavioral treatment, behavior change, behavior modification, behavioral support: Behavior Therapy > counseling
  dialectical behavior therapy, dialectical behavioral therapy, DBT: Dialectical Behavior Therapy
  eye movement desensitization and reprocessing, eye movement desensitization, EMDR: Eye Movement Desensitization Reprocessing
  mindfulness, mindfulness-based stress reduction, mindfulness-based cognitive therapy, MBSR, MBCT: Mindfulness
  counseling: Counseling
  audit and feedback, clinical audit, performance feedback: Clinical Audit; Feedback
  motivational interviewing, MI: Motivational Interviewing
  speech and language therapy, speech therapy, language therapy: Speech Therapy; Language Therapy
  advanced life support, advanced cardiac life support, ALS: Advanced Cardiac Life Support
  dried blood spot, DBS: Dried Blood Spot Testing
  patient education, education, educational: Patient Education as Topic; Health Education
  self-management, self-care: Self-Management; Self Care
  lifestyle, life style, lifestyle intervention, lifestyle modification: Life Style > diet, exercise, physical activity
  diet, dietary, diet therapy, dietary advice, dietary intervention: Diet; Diet Therapy
  low sodium diet, low salt diet, sodium restriction, salt restriction, salt reduction, sodium reduction: Diet, Sodium-Restricted
  intermittent fasting, time-restricted eating, time-restricted feeding, alternate-day fasting: Intermittent Fasting
  weight loss, weight reduction, weight management: Weight Loss; Weight Reduction Programs
  smoking cessation, tobacco cessation, quit smoking, stop smoking: Smoking Cessation; Tobacco Use Cessation
  electronic cigarette, e-cigarette, vaping, vape: Electronic Nicotine Delivery Systems; Vaping
  needle and syringe program, needle exchange, syringe exchange, syringe service: Needle-Exchange Programs
  hand hygiene, handwashing, hand washing: Hand Hygiene
  kangaroo care, kangaroo mother care, skin-to-skin: Kangaroo-Mother Care Method
  respite care, respite, short break: Respite Care
  palliative care, palliative, end-of-life care, hospice: Palliative Care; Terminal Care
  primary care, primary health care, general practice, family practice: Primary Health Care; General Practice
  emergency department, emergency room, accident and emergency, ED: Emergency Service, Hospital
  telemedicine, telehealth, telemonitoring, telecare, remote monitoring, remote consultation, ehealth: Telemedicine
  mobile app, mobile application, smartphone app, smartphone application, app, smartphone, mobile health, mhealth: Mobile Applications; Smartphone
  text message, text messaging, short message service, SMS: Text Messaging
  internet, web-based, online, internet-based: Internet-Based Intervention; Internet
  telephone, phone: Telephone
  virtual reality, VR: Virtual Reality; Virtual Reality Exposure Therapy
  artificial intelligence, machine learning, deep learning, AI: Artificial Intelligence

other:
  low- and middle-income country, low-income country, middle-income country, developing country, LMIC: Developing Countries
  quality of life, QOL, HRQOL: Quality of Life
  mortality, death: Mortality
  high-income country, developed country, HIC: Developed Countries
  adherence, compliance: Treatment Adherence and Compliance
  kidney, renal: Kidney
  liver, hepatic: Liver
  lung, pulmonary: Lung
  heart, cardiac: Heart
  brain, cerebral: Brain
  stomach, gastric: Stomach
  abdomen, abdominal: Abdomen
  spine, spinal: Spine
  skin, cutaneous: Skin
  eye, ocular: Eye
  tooth, dental: Tooth
  vein, venous: Veins
  artery, arterial: Arteries
  uterus, uterine: Uterus
  ovary, ovarian: Ovary
  femur, femoral: Femur
  humerus, humeral: Humerus
  radius, radial: Radius
  tibia, tibial: Tibia
